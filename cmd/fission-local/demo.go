package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

const (
	tenant      = "team-a"
	inTenant    = "--namespace=" + tenant
	tenantLabel = "fission.io/managed"
	helloPath   = "/hello"

	nextSteps = `
What to try next:
    . .local/env
    curl $ROUTER_URL/hello
    kubectl describe namespace team-a                       # each component's condition
    kubectl label namespace team-a fission.io/managed-      # /hello is now 404
    kubectl label namespace team-a fission.io/managed=true  # and back, with no restart
    echo demo-token | fission-mt login $CONSOLE_URL --with-token
    fission-mt logs greet                                   # its folder is .local/demo/greet
    xdg-open $CONSOLE_URL                                   # the token is demo-token, or local-operator
    make down
`
)

// story is one run of the demo, and what it measured.
type story struct {
	checkout
	runtimeImage string

	labelled          time.Time
	ready, cold, warm time.Duration
	phases            []string
	answer            string
}

func demo(ctx context.Context, options upOptions) error {
	c, err := findCheckout()
	if err != nil {
		return err
	}
	images, err := deploy(ctx, c, options)
	if err != nil {
		return err
	}
	s := &story{checkout: c, runtimeImage: images.NodeJS.Runtime.Reference()}
	for _, act := range []func(context.Context) error{s.prepareNamespace, s.onboard, s.deployFunction, s.awaitPool, s.call, s.readPhases, s.useConsole} {
		if err := act(ctx); err != nil {
			return err
		}
	}
	fmt.Printf("\nPhases of %s in the executor:\n    %s\n", tenant, strings.Join(s.phases, "\n    "))
	fmt.Printf("\nTimings:\n    label to ready  %7.1f ms  (with two runs of kubectl)\n    cold call       %7.1f ms\n    warm call       %7.1f ms\n",
		s.ready.Seconds()*1000, s.cold.Seconds()*1000, s.warm.Seconds()*1000)
	fmt.Printf("%s\nThe function's answer:\n%s\n", nextSteps, s.answer)
	return nil
}

// show prints each command, runs it, and prints what it said.
func (s *story) show(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		fmt.Println("$", subprocess.Quote(args...))
		said, err := subprocess.Output(s.client(ctx, args[0], args[1:]...))
		if err != nil {
			return err
		}
		if said != "" {
			fmt.Println(said)
		}
	}
	return nil
}

// prepareNamespace makes the namespace, or undoes an earlier demo in it and keeps whatever else is there.
func (s *story) prepareNamespace(ctx context.Context) error {
	fmt.Println()
	found, err := s.kubectl(ctx, "get", "namespace", tenant, "--ignore-not-found", "--output=name")
	if err != nil {
		return err
	}
	if found == "" {
		return s.show(ctx, []string{"kubectl", "create", "namespace", tenant})
	}
	pkg, err := s.kubectl(ctx, "get", "function/hello", inTenant, "--ignore-not-found", "--output=jsonpath={.spec.package.packageref.name}")
	if err != nil {
		return err
	}
	remove := []string{"kubectl", "delete", inTenant, "--ignore-not-found", "httptrigger/hello", "function/hello", "environment/nodejs"}
	if pkg != "" {
		remove = append(remove, "package/"+pkg)
	}
	if err := s.show(ctx, remove, []string{"kubectl", "label", "namespace", tenant, tenantLabel + "-"}); err != nil {
		return err
	}
	return subprocess.Await(ctx, tenant+" to stop being a tenant", time.Minute, func(ctx context.Context) error {
		status, err := s.kubectl(ctx, "get", "namespace", tenant, `--output=jsonpath={.status.conditions[?(@.type=="FissionReady")].status}`)
		if status == "True" {
			return errors.New("it is still FissionReady")
		}
		return err
	})
}

func (s *story) onboard(ctx context.Context) error {
	s.labelled = time.Now()
	err := s.show(ctx,
		[]string{"kubectl", "label", "namespace", tenant, tenantLabel + "=true"},
		[]string{"kubectl", "wait", "--for=condition=FissionReady", "namespace/" + tenant, "--timeout=60s"})
	s.ready = time.Since(s.labelled)
	return err
}

func (s *story) deployFunction(ctx context.Context) error {
	return s.show(ctx,
		[]string{"fission", "env", "create", inTenant, "--name=nodejs", "--image=" + s.runtimeImage},
		[]string{"fission", "fn", "create", inTenant, "--name=hello", "--env=nodejs", "--code=deploy/examples/hello.js"},
		[]string{"fission", "route", "create", inTenant, "--name=hello", "--function=hello", "--url=" + helloPath})
}

// awaitPool keeps the start of the environment's first pod out of the cold call's time.
func (s *story) awaitPool(ctx context.Context) error {
	uid, err := s.kubectl(ctx, "get", "environment/nodejs", inTenant, "--output=jsonpath={.metadata.uid}")
	if err != nil {
		return err
	}
	fmt.Println("Waiting for the environment's pool")
	return subprocess.Await(ctx, "a ready pod in "+tenant, 2*time.Minute, func(ctx context.Context) error {
		pods, err := s.kubectl(ctx, "get", "pods", inTenant, "--selector=environmentUid="+uid,
			`--output=jsonpath={range .items[*]}{.metadata.name} Ready={.status.conditions[?(@.type=="Ready")].status} {end}`)
		if err == nil && !strings.Contains(pods, "Ready=True") {
			return fmt.Errorf("the pool's pods are %q", pods)
		}
		return err
	})
}

func (s *story) call(ctx context.Context) error {
	fmt.Println("GET", loopbackURL(routerPort)+helloPath, "(twice)")
	for _, took := range []*time.Duration{&s.cold, &s.warm} {
		var failure error
		// Only a route that the router has yet to see is waited for. Any other failure ends the demo.
		err := subprocess.Await(ctx, "the route", time.Minute, func(ctx context.Context) error {
			began := time.Now()
			var status int
			status, s.answer, failure = get(ctx, loopbackURL(routerPort)+helloPath)
			*took = time.Since(began)
			if status == http.StatusNotFound {
				return failure
			}
			return nil
		})
		if err != nil {
			return err
		}
		if failure != nil {
			return failure
		}
	}
	return nil
}

func (s *story) readPhases(ctx context.Context) error {
	args := []string{"logs", "--namespace=" + installNamespace, "--selector=svc=executor", "--tail=-1", "--since-time=" + s.labelled.UTC().Format(time.RFC3339)}
	fmt.Println("$ kubectl", subprocess.Quote(args...))
	logs, err := s.kubectl(ctx, args...)
	if err != nil {
		return err
	}
	s.phases = transitions(logs, tenant)
	if len(s.phases) == 0 {
		return fmt.Errorf("the executor logged no phase of %s", tenant)
	}
	return nil
}

// transitions picks a namespace's phase changes since its last removal out of a component's log.
func transitions(logs, namespace string) []string {
	var found []string
	for line := range strings.Lines(logs) {
		var entry struct{ Namespace, Part, From, To string }
		if json.Unmarshal([]byte(line), &entry) != nil || entry.Namespace != namespace || entry.To == "" {
			continue
		}
		if entry.To == "removed" {
			found = nil
			continue
		}
		change := strings.TrimSpace(entry.From + " → " + entry.To)
		if entry.Part != "" {
			change += " (" + entry.Part + ")"
		}
		found = append(found, change)
	}
	return found
}
