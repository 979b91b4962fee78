package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// printer prints the query's lines, of 100 bytes and a request ID each, evenly over its seconds.
const printer = `module.exports = async ({request}) => {
	const lines = Number(request.query.lines ?? 0), began = Date.now();
	for (let printed = 0; printed < lines; await new Promise((done) => setTimeout(done, 20))) {
		const due = Math.min(lines, (Date.now() - began) * lines / request.query.seconds / 1000);
		for (; printed < due; printed++) console.log(String(printed).padEnd(100, " a line"));
	}
	return {body: "done"};
};`

const (
	printers = 4
	// maxLag is how long after the last line was printed it must be stored, for a rate to count as taken in.
	maxLag = 2 * time.Second
)

// intake has real pods print at rising rates, and also measures what their logs cost the API server.
func (b *recordsBench) intake(ctx context.Context, _ settings) error {
	const length = 30
	name := b.namespace.Name
	env := environment(0)
	env.Name = "node"
	env.Spec.Runtime.Image = os.Getenv("NODE_RUNTIME_IMAGE")
	if _, err := b.fission.CoreV1().Environments(name).Create(ctx, env, metav1.CreateOptions{}); err != nil {
		return err
	}
	callAll := func(query string) error {
		return inParallel(ctx, printers, func(ctx context.Context, i int) error {
			path := pathOf(name, fmt.Sprint("printer", i))
			if err := b.awaitRoute(ctx, path, 100*time.Millisecond); err != nil {
				return err
			}
			if status := b.status(ctx, http.MethodGet, path+query); status != http.StatusOK {
				return fmt.Errorf("%s got the status %d", path, status)
			}
			return nil
		})
	}
	for i := range printers {
		if err := b.createFunctionWith(ctx, name, fmt.Sprint("printer", i), env.Name, printer); err != nil {
			return err
		}
	}
	if err := callAll(""); err != nil {
		return err
	}

	// The first round prints nothing, and shows what the API server uses anyway.
	for _, rate := range []int{0, minLinesPerSecond, 2 * minLinesPerSecond} {
		before, beforeErr := b.apiServerSum(ctx, "process_cpu_seconds_total")
		began := time.Now()
		printErr := callAll(fmt.Sprintf("?lines=%d&seconds=%d", rate*length/printers, length))
		if err := errors.Join(beforeErr, printErr, sleep(ctx, time.Until(began.Add(length*time.Second+maxLag)))); err != nil {
			return err
		}
		elapsed := time.Since(began)
		var stored int
		countErr := b.database.QueryRow(ctx, "SELECT count(*) FROM records.logs WHERE tenant = $1 AND time > $2 AND invocation <> '' AND NOT platform",
			string(b.namespace.UID), began).Scan(&stored)
		after, afterErr := b.apiServerSum(ctx, "process_cpu_seconds_total")
		if err := errors.Join(countErr, afterErr); err != nil {
			return err
		}
		fmt.Printf("%d lines a second for %d s: %d of %d were stored after %.1f s. The API server used %.3f cores\n",
			rate, length, stored, rate*length, elapsed.Seconds(), (after-before)/elapsed.Seconds())
		if rate == minLinesPerSecond {
			b.aim(stored == rate*length && elapsed < length*time.Second+2*maxLag, "%d lines a second are not taken in", rate)
		}
	}
	return b.idleStreams(ctx)
}

// idleStreams opens as many quiet logs as a tenant may have open.
func (b *recordsBench) idleStreams(ctx context.Context) error {
	const streams = 500
	pods := b.kube.CoreV1().Pods(b.namespace.Name)
	found, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "functionName=printer0"})
	if err != nil || len(found.Items) == 0 {
		return errors.Join(errors.New("finding a printer's pod"), err)
	}
	liveBytes := func() (float64, error) {
		_, collectErr := b.kube.CoreV1().RESTClient().Get().AbsPath("/debug/pprof/heap").Param("gc", "1").DoRaw(ctx)
		live, err := b.apiServerSum(ctx, "go_memstats_heap_alloc_bytes", "go_memstats_stack_inuse_bytes")
		return live, errors.Join(collectErr, err)
	}
	before, err := liveBytes()
	if err != nil {
		return err
	}
	for range streams {
		stream, err := pods.GetLogs(found.Items[0].Name, &corev1.PodLogOptions{Container: "node", Follow: true, TailLines: new(int64(1))}).Stream(ctx)
		if err != nil {
			return err
		}
		defer stream.Close()
	}
	after, err := liveBytes()
	fmt.Printf("Each of %d open logs holds %.0f KiB in the API server\n", streams, (after-before)/streams/1024)
	return err
}
