package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The aims of runRecords.
const (
	maxRecordingCost         = 0.05
	minLinesPerSecond        = 10_000
	maxPageMS, maxPageGrowth = 100, 2
)

// recordsBench measures what keeping records costs, in a tenant of its own.
type recordsBench struct {
	*cluster
	namespace *corev1.Namespace
	database  *pgx.Conn
	console   string
	// missed are the aims that do not hold.
	missed []error
}

// runRecords uses the cluster that is up, and prints its findings. It returns an error for each aim that is missed.
func runRecords(ctx context.Context, s settings) (err error) {
	b := &recordsBench{}
	if b.cluster, err = connect(ctx, "records"); err != nil {
		return err
	}
	if err := b.connect(ctx); err != nil {
		return err
	}
	defer b.database.Close(ctx)
	b.namespace, err = b.kube.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "records-", Labels: map[string]string{b.label(): "true"}, Annotations: map[string]string{"fission.io/profile": "bench-logs"},
	}}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, b.kube.CoreV1().Namespaces().Delete(context.WithoutCancel(ctx), b.namespace.Name, metav1.DeleteOptions{}))
	}()

	steps := map[string]func(context.Context, settings) error{"warm": b.warmPath, "intake": b.intake, "pages": b.pages}
	for name := range strings.SplitSeq(s.records, ",") {
		if steps[name] == nil {
			return fmt.Errorf("-records: there is no step %q", name)
		}
		if err := steps[name](ctx, s); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return errors.Join(b.missed...)
}

func (b *recordsBench) connect(ctx context.Context) error {
	services := b.kube.CoreV1().Services(installNamespace)
	console, consoleErr := services.Get(ctx, "console", metav1.GetOptions{})
	database, databaseErr := services.Get(ctx, "database", metav1.GetOptions{})
	secret, secretErr := b.kube.CoreV1().Secrets(installNamespace).Get(ctx, "fission-database", metav1.GetOptions{})
	if err := errors.Join(consoleErr, databaseErr, secretErr); err != nil {
		return err
	}
	b.console = "http://" + console.Spec.ClusterIP + "/console/api"
	config, err := pgx.ParseConfig(string(secret.Data["url"]))
	if err != nil {
		return err
	}
	config.Host = database.Spec.ClusterIP
	b.database, err = pgx.ConnectConfig(ctx, config)
	return err
}

func (b *recordsBench) aim(holds bool, format string, args ...any) {
	if !holds {
		b.missed = append(b.missed, fmt.Errorf(format, args...))
	}
}

// warmPath compares two new routers, of which one has no database. The machine drifts by more than the cost
// that is looked for, so they take many short turns. Each is long enough to hold the storing of a batch.
func (b *recordsBench) warmPath(ctx context.Context, _ settings) (err error) {
	const turn, pairs = 2 * time.Second, 60
	name := b.namespace.Name
	if err := errors.Join(b.createEnvironment(ctx, name, 0), b.createFunction(ctx, name, "f")); err != nil {
		return err
	}
	var routers [2]cluster
	for i, recording := range []bool{false, true} {
		routers[i] = *b.cluster
		var stop func() error
		if routers[i].router, stop, err = b.startRouter(ctx, recording); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, stop()) }()
		if err := await(ctx, "a first answer", time.Second, func(ctx context.Context) bool {
			return routers[i].status(ctx, http.MethodGet, pathOf(name, "f")) == http.StatusOK
		}); err != nil {
			return err
		}
	}

	var rates [2][]float64
	var ratios []float64
	for pair := range pairs {
		for _, i := range []int{pair % 2, 1 - pair%2} {
			rate, _, err := routers[i].wrk(ctx, pathOf(name, "f"), turn)
			if err != nil {
				return err
			}
			rates[i] = append(rates[i], rate)
		}
		ratios = append(ratios, rates[1][pair]/rates[0][pair])
	}
	// With 95% confidence, the true median lies within the square root of their number of the middle one.
	slices.Sort(ratios)
	reach := int(math.Ceil(math.Sqrt(pairs)))
	fmt.Printf("Warm requests a second: %.0f without records, %.0f with them. The median ratio of %d pairs is %.3f, and with 95%% confidence %.3f to %.3f\n",
		median(rates[0]), median(rates[1]), pairs, median(ratios), ratios[pairs/2-reach-1], ratios[pairs/2+reach])
	b.aim(median(ratios) >= 1-maxRecordingCost, "recording costs the warm path more than %.0f%%", 100*maxRecordingCost)
	return nil
}

// startRouter starts one more pod of the router, and returns its origin.
func (b *recordsBench) startRouter(ctx context.Context, recording bool) (origin string, stop func() error, err error) {
	deployment, err := b.kube.AppsV1().Deployments(installNamespace).Get(ctx, "router", metav1.GetOptions{})
	if err != nil {
		return "", nil, err
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "bench-router-", Labels: deployment.Spec.Template.Labels}, Spec: deployment.Spec.Template.Spec}
	container := &pod.Spec.Containers[0]
	container.Env = slices.DeleteFunc(container.Env, func(variable corev1.EnvVar) bool { return variable.Name == "DATABASE_URL" && !recording })
	pods := b.kube.CoreV1().Pods(installNamespace)
	if pod, err = pods.Create(ctx, pod, metav1.CreateOptions{}); err != nil {
		return "", nil, err
	}
	err = await(ctx, "the router "+pod.Name, time.Second, func(ctx context.Context) bool {
		started, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil || started.Status.PodIP == "" {
			return false
		}
		origin = "http://" + started.Status.PodIP + ":8888"
		return true
	})
	return origin, func() error { return pods.Delete(context.WithoutCancel(ctx), pod.Name, metav1.DeleteOptions{}) }, err
}
