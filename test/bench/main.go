// Command bench compares Fission MT with stock Fission on the local cluster. `make bench` runs it from the
// checkout's root. Each contender gets a new cluster in each round, in which the command runs itself to measure.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// settings are the sizes of one round.
type settings struct {
	steps, records           string
	samples, tenants, routes int
	load, rest               time.Duration
	// sizes, if any, are the numbers of tenants that ours is measured with, in place of the comparison.
	sizes []int
}

func main() {
	var s settings
	rounds := flag.Int("rounds", 3, "how often each contender is installed and measured")
	only := flag.String("contenders", "upstream,namespace,cluster", "stock Fission, and ours in each watch scope")
	inside := flag.String("measure", "", "measure this contender, which is installed, and print the figures as JSON")
	churning := flag.Bool("churn", false, "on the cluster that is up, from inside it: label -tenants at once, edit their profile and unlabel them, beside a bystander")
	preparing := flag.Bool("prepare", false, "only give the cluster that is up the image that -churn and -records need")
	flag.StringVar(&s.steps, "steps", "labels,calls,crowd,routes", "what is measured; routes needs calls before it")
	flag.StringVar(&s.records, "records", "", "on the cluster that is up, from inside it: measure these of warm, intake and pages")
	flag.IntVar(&s.samples, "samples", 15, "how many labels and cold starts are timed")
	flag.IntVar(&s.tenants, "tenants", 1000, "how many tenants arrive at once")
	flag.IntVar(&s.routes, "routes", 10_000, "how many other routes the second warm load has beside it")
	flag.DurationVar(&s.load, "load", 15*time.Second, "how long each warm load lasts")
	flag.DurationVar(&s.rest, "rest", time.Minute, "how long the idle tenants are watched")
	flag.Func("scale", "compare nothing, but grow the cluster scope to these rising numbers of tenants, and draw "+plotFile, s.setSizes)
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch {
	case *preparing:
		err = loadEmptyRuntime(ctx)
	case *churning:
		err = runChurn(ctx, s)
	case s.records != "":
		err = runRecords(ctx, s)
	case *inside != "":
		err = printFigures(ctx, contender(*inside), s)
	case s.sizes != nil:
		err = scale(ctx)
	default:
		err = compare(ctx, strings.Split(*only, ","), *rounds)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (s *settings) setSizes(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		size, err := strconv.Atoi(word)
		if err != nil || size < 2 {
			return fmt.Errorf("%q is no number above 1", word)
		}
		s.sizes = append(s.sizes, size)
	}
	return nil
}

func printFigures(ctx context.Context, who contender, s settings) error {
	c, err := connect(ctx, who)
	if err != nil {
		return err
	}
	var found any
	if s.sizes != nil {
		found, err = c.grow(ctx, s)
	} else {
		found, err = c.measure(ctx, s)
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(found)
}

func scale(ctx context.Context) error {
	var sizes []size
	if err := contender(tenancy.ClusterScope).installAndMeasure(ctx, &sizes); err != nil {
		return fmt.Errorf("%w; the cluster is left as it is", err)
	}
	return errors.Join(reportSizes(ctx, sizes), run(ctx, "fission-local", "down"))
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
			var found figures
			if err := c.installAndMeasure(ctx, &found); err != nil {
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
