package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

type suite struct {
	dir, pattern string
	parallel     int
}

const (
	// producerTest needs builds to be published as OCI images. The others run before, on the default storage.
	producerTest = "TestOCIProducerBuild"
	// waitingTests sit idle for minutes. They get a process of their own, or they would start last.
	waitingTests = "TestArchivePruner|TestCanary|TestHPAScaleUnderLoad"
)

// run returns the tests' results. A test that fails is no error.
func (s suite) run(ctx context.Context) (results, error) {
	if s.pattern != "" {
		return s.runSelected(ctx)
	}
	var got, waited results
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		got, err = s.runTests(groupCtx, "suite", "", waitingTests+"|"+producerTest)
		return err
	})
	group.Go(func() (err error) { waited, err = s.runTests(groupCtx, "waiting", waitingTests, ""); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	maps.Copy(got, waited)
	return got, s.runProducer(ctx, got)
}

func (s suite) runSelected(ctx context.Context) (results, error) {
	topLevel, _, _ := strings.Cut(s.pattern, "/")
	wantsProducer, err := regexp.MatchString(topLevel, producerTest)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	got, err := s.runTests(ctx, "suite", s.pattern, producerTest)
	if err == nil && wantsProducer {
		err = s.runProducer(ctx, got)
	}
	return got, err
}

func (s suite) runProducer(ctx context.Context, into results) error {
	if said, err := exec.CommandContext(ctx, "helm", "upgrade", "fission", "charts/fission-all",
		"--namespace="+os.Getenv("FISSION_NAMESPACE"), "--reuse-values", "--wait", "--force-conflicts",
		"--set=packageRegistry.enabled=true,packageRegistry.repositoryPrefix="+registryAddress+"/built",
		"--set=packageRegistry.insecureHosts="+registryAddress).CombinedOutput(); err != nil {
		return fmt.Errorf("turn on packageRegistry: %w\n%s", err, said)
	}
	got, err := s.runTests(ctx, "producer", producerTest, "")
	maps.Copy(into, got)
	return err
}

func (s suite) runTests(ctx context.Context, logName, run, skip string) (results, error) {
	log, err := os.Create(filepath.Join(s.dir, logName+".log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.CommandContext(ctx, "go", "tool", "test2json", "-t", filepath.Join(s.dir, "suite"),
		"-test.v=test2json", "-test.timeout=35m", "-test.parallel="+strconv.Itoa(s.parallel),
		"-test.run="+run, "-test.skip="+skip)
	// The suite embeds its test data, so it runs anywhere.
	cmd.Dir = s.dir
	cmd.Stderr = os.Stderr
	cmd.Env = append(os.Environ(), "LOG_DIR="+s.dir, "FISSION_SOAK=1", "FISSION_SOAK_DURATION=20s", "FISSION_TEST_OCI_PRODUCER=1",
		"FISSION_TEST_REGISTRY="+registryAddress, "FISSION_TEST_REGISTRY_INCLUSTER="+registryAddress)
	// The suite is a grandchild, so an interrupt has to end the whole group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	events, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	got, err := readResults(events, log, os.Stdout)
	if err != nil {
		return nil, errors.Join(err, cmd.Cancel(), cmd.Wait())
	}
	if err := cmd.Wait(); err != nil && (ctx.Err() != nil || !got.failedUnder("")) {
		return nil, fmt.Errorf("the suite broke off, see %s: %w", log.Name(), err)
	}
	return got, nil
}
