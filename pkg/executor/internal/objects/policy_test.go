package objects

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
)

func TestEveryKindOfPodIsValidated(t *testing.T) {
	builder, env, fn := fixtures(fv1.ExecutorTypeNewdeploy)
	env.Spec.Runtime.PodSpec = &corev1.PodSpec{NodeName: "control-plane"}
	_, err := builder.Pool(env, "credentials", podpolicy.Policy{})
	assert.ErrorContains(t, err, "nodeName")
	_, err = builder.ClaimedPod(fn, env, "credentials", "revision", podpolicy.Policy{})
	assert.ErrorContains(t, err, "nodeName")
	_, err = builder.NewDeploy(fn, env, Inputs{}, "credentials", "revision", podpolicy.Policy{})
	assert.ErrorContains(t, err, "nodeName")

	fn.Spec.PodSpec = &corev1.PodSpec{Containers: []corev1.Container{{Name: "hello", Ports: []corev1.ContainerPort{{ContainerPort: 80}}}}}
	fn.Spec.Secrets = []fv1.SecretReference{{Name: fv1.TenantAuthKeysSecret}}
	fn.Annotations = map[string]string{"container.apparmor.security.beta.kubernetes.io/hello": "unconfined"}
	_, err = builder.Container(fn, Inputs{}, "revision", podpolicy.Policy{})
	assert.ErrorContains(t, err, "containers[hello].envFrom names the Secret")
	assert.ErrorContains(t, err, "metadata.annotations[container.apparmor")
}
