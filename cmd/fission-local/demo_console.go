package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

const demoToken = "demo-token"

// useConsole goes from a token to a deployed folder and its answer, with no kubeconfig. The README shows the same commands.
func (s *story) useConsole(ctx context.Context) error {
	fmt.Println("\nA folder, deployed by a tenant who has only a token:")
	// The login is saved there too, and so leaves the user's own alone.
	folder := s.path(".local/demo")
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	for _, step := range []struct {
		stdin string
		args  []string
	}{
		{demoToken, []string{"login", loopbackURL(consolePort), "--with-token"}},
		{"", []string{"init", "greet", "--language", "python"}},
		{"", []string{"deploy", "-C", "greet"}},
		{"", []string{"invoke", "greet", "--query", "name=Ada"}},
	} {
		shown := "fission-mt " + subprocess.Quote(step.args...)
		if step.stdin != "" {
			shown = "echo " + step.stdin + " | " + shown
		}
		fmt.Println("$", shown)
		cmd := s.client(ctx, "fission-mt", step.args...)
		cmd.Dir, cmd.Env = folder, []string{"FISSION_MT_CONFIG=config.json"}
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(step.stdin), os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", shown, err)
		}
	}
	return nil
}
