// Command bench compares Fission MT with stock Fission on the local cluster. `make bench` runs it from the
// checkout's root. Each contender gets a new cluster in each round, in which the command runs itself to measure.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// settings are the sizes of one round.
type settings struct {
	samples, tenants, routes int
	load, rest               time.Duration
}

func main() {
	var s settings
	rounds := flag.Int("rounds", 3, "how often each contender is installed and measured")
	only := flag.String("contenders", "upstream,namespace,cluster", "stock Fission, and ours in each watch scope")
	inside := flag.String("measure", "", "measure this contender, which is installed, and print the figures as JSON")
	flag.IntVar(&s.samples, "samples", 21, "how many labels and cold starts are timed")
	flag.IntVar(&s.tenants, "tenants", 1000, "how many tenants arrive at once")
	flag.IntVar(&s.routes, "routes", 10_000, "how many other routes the second warm load has beside it; 0 leaves that out")
	flag.DurationVar(&s.load, "load", 15*time.Second, "how long each warm load lasts")
	flag.DurationVar(&s.rest, "rest", 65*time.Second, "how long the idle tenants are watched")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *inside != "" {
		err = printFigures(ctx, contender(*inside), s)
	} else {
		err = compare(ctx, strings.Split(*only, ","), *rounds)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func printFigures(ctx context.Context, c contender, s settings) error {
	found, err := measure(ctx, c, s)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(found)
}

func compare(ctx context.Context, names []string, rounds int) error {
	var contenders []contender
	for _, name := range names {
		if c := contender(name); !slices.Contains([]contender{upstream, "namespace", "cluster"}, c) {
			return fmt.Errorf("-contenders: %q is none of upstream, namespace and cluster", name)
		}
		contenders = append(contenders, contender(name))
	}
	results := map[contender][]figures{}
	for round := range rounds {
		for i := range contenders {
			// Each round begins with another, so that a machine that drifts favours none.
			c := contenders[(round+i)%len(contenders)]
			fmt.Fprintf(os.Stderr, "\nRound %d of %d: %s\n", round+1, rounds, c)
			found, err := c.installAndMeasure(ctx)
			if err != nil {
				return fmt.Errorf("%s: %w; the cluster is left as it is", c, err)
			}
			results[c] = append(results[c], found)
		}
	}
	if err := report(os.Stdout, contenders, results); err != nil {
		return err
	}
	return run(ctx, "fission-local", "down")
}
