package webhook

import (
	"context"
	"net/http"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned/scheme"
	_ "github.com/fission/fission/pkg/mqtrigger/messageQueue/kafka" // Registers the rules for Kafka topics.
	upstream "github.com/fission/fission/pkg/webhook"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func handlers() map[string]http.Handler {
	const validate = "/validate-fission-io-v1-"
	return map[string]http.Handler{
		validate + "environment": validating(&upstream.Environment{}, func(o *fv1.Environment) any { return o.Spec }),
		validate + "function":    validating(&upstream.Function{}, func(o *fv1.Function) any { return o.Spec }),
		validate + "package":     validating(&upstream.Package{}, func(o *fv1.Package) any { return o.Spec }),
		validate + "kuberneteswatchtrigger": validating(&upstream.KubernetesWatchTrigger{},
			func(o *fv1.KubernetesWatchTrigger) any { return o.Spec }),
		validate + "messagequeuetrigger": validating(&upstream.MessageQueueTrigger{},
			func(o *fv1.MessageQueueTrigger) any { return o.Spec }),
		validate + "timetrigger": validating(cronRule{}, func(o *fv1.TimeTrigger) any { return o.Spec.Cron }),

		"/mutate-fission-io-v1-package": admission.WithDefaulter(scheme.Scheme,
			&upstream.GenericWebhook[*fv1.Package]{Defaulter: &upstream.Package{}}),
	}
}

func validating[T client.Object](rules upstream.Validator[T], spec func(T) any) http.Handler {
	warner, _ := rules.(upstream.Warner[T])
	hook := admission.WithValidator(scheme.Scheme, &specValidator[T]{
		GenericWebhook: upstream.GenericWebhook[T]{Validator: rules, Warner: warner},
		spec:           spec,
	})
	hook.Handler = refuseHugeQuantities[T](hook.Handler)
	return hook
}

// specValidator lets through updates that leave the spec as it is, so that an object from before a rule can
// still lose its finalizer.
type specValidator[T client.Object] struct {
	upstream.GenericWebhook[T]
	spec func(T) any
}

func (v *specValidator[T]) ValidateUpdate(ctx context.Context, old, updated T) (admission.Warnings, error) {
	if equality.Semantic.DeepEqual(v.spec(old), v.spec(updated)) {
		return nil, nil
	}
	return v.GenericWebhook.ValidateUpdate(ctx, old, updated)
}
