package api

import (
	"cmp"
	"context"
	"slices"
)

// Trigger is one that was made with kubectl or the stock command. In a labelled namespace the console leaves those alone.
type Trigger struct {
	// Kind is HTTPTrigger or TimeTrigger.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// PublicAt is the host, if it has one, and the path at which anyone can call an HTTPTrigger.
	PublicAt string `json:"public_at,omitempty"`

	functions []string
}

// Calls reports whether the function gets any of the trigger's calls.
func (t Trigger) Calls(function string) bool { return slices.Contains(t.functions, function) }

// triggerObject is what the client reads of either kind.
type triggerObject struct {
	Metadata struct {
		Name                string
		Labels, Annotations map[string]string
		DeletionTimestamp   string
	}
	Spec struct {
		Host, Prefix, RelativeURL string
		FunctionRef               struct {
			Name            string
			FunctionWeights map[string]int
		}
	}
}

// HandMadeTriggers lists the tenant's, of both kinds.
func (c *Client) HandMadeTriggers(ctx context.Context) (triggers []Trigger, _ error) {
	for _, kind := range []struct{ name, resource string }{{"HTTPTrigger", "httptriggers"}, {"TimeTrigger", "timetriggers"}} {
		objects, err := list[triggerObject](ctx, c, kind.resource)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if object.Metadata.Labels["managed-by"] != "fission-console" && object.Metadata.DeletionTimestamp == "" {
				triggers = append(triggers, object.toTrigger(kind.name))
			}
		}
	}
	return triggers, nil
}

func (o triggerObject) toTrigger(kind string) Trigger {
	trigger := Trigger{Kind: kind, Name: o.Metadata.Name, functions: []string{o.Spec.FunctionRef.Name}}
	for function, weight := range o.Spec.FunctionRef.FunctionWeights {
		if weight > 0 {
			trigger.functions = append(trigger.functions, function)
		}
	}
	if cmp.Or(o.Metadata.Annotations["fission.io/visibility"], "public") == "public" {
		trigger.PublicAt = o.Spec.Host + cmp.Or(o.Spec.Prefix, o.Spec.RelativeURL)
	}
	return trigger
}
