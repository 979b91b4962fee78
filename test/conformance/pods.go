package main

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const webhookName = "pods.conformance.fission.io"

// adaptPods fits the suite's pods to a cluster without the internet. Builders install from the runner, and our
// images replace those that the suite hard-codes. Loading ours under those names would not do: the names have
// no tag, so the kubelet would always try to pull them.
func adaptPods(ctx context.Context) (func() error, error) {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return nil, err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	ctrllog.SetLogger(logr.Discard())
	server := httptest.NewTLSServer(&admission.Webhook{Handler: substitutes{
		"ghcr.io/fission/node-env":     os.Getenv("NODE_RUNTIME_IMAGE"),
		"ghcr.io/fission/node-builder": os.Getenv("NODE_BUILDER_IMAGE"),
		// It only has to run `sleep`.
		"alpine": os.Getenv("PYTHON_RUNTIME_IMAGE"),
	}})
	webhooks := client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	remove := func() error {
		if err := webhooks.Delete(context.WithoutCancel(ctx), webhookName, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	}
	// A run that was killed leaves its webhook behind.
	err = remove()
	if err == nil {
		_, err = webhooks.Create(ctx, webhookFor(server), metav1.CreateOptions{})
	}
	if err != nil {
		server.Close()
		return nil, fmt.Errorf("register the webhook for pods: %w", err)
	}
	return func() error { defer server.Close(); return remove() }, nil
}

func webhookFor(server *httptest.Server) *admissionv1.MutatingWebhookConfiguration {
	return &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: webhookName},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: webhookName,
			ClientConfig: admissionv1.WebhookClientConfig{
				URL:      &server.URL,
				CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: metav1.NamespaceDefault}},
			FailurePolicy:           new(admissionv1.Ignore),
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
}

// substitutes maps an image that the node lacks to one that it has.
type substitutes map[string]string

func (s substitutes) Handle(_ context.Context, request admission.Request) admission.Response {
	var pod corev1.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return admission.Denied(err.Error())
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i, container := range containers {
			if ours, ok := s[container.Image]; ok {
				containers[i].Image = ours
				containers[i].ImagePullPolicy = corev1.PullIfNotPresent
			}
			if container.Name == fv1.BuilderContainerName {
				const libraries = "http://" + registryAddress + librariesPath
				containers[i].Env = append(containers[i].Env,
					corev1.EnvVar{Name: "PIP_NO_INDEX", Value: "1"},
					corev1.EnvVar{Name: "PIP_FIND_LINKS", Value: libraries},
					corev1.EnvVar{Name: "PIP_TRUSTED_HOST", Value: registryAddress},
					corev1.EnvVar{Name: "npm_config_registry", Value: libraries})
			}
		}
	}
	changed, err := json.Marshal(pod)
	if err != nil {
		return admission.Denied(err.Error())
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, changed)
}
