package main

import (
	"context"
	"fmt"
	"os/exec"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

const consoleFunction = `{"name": "greet", "language": "python", "code": "def main(event, context): return \"hello from the console\""}`

// useConsole goes from a token to a function's answer, with no kubeconfig.
func (s *story) useConsole(ctx context.Context) error {
	fmt.Println("\nThe same for a tenant who has only a token:")
	curl := func(args ...string) *exec.Cmd {
		return exec.CommandContext(ctx, "curl", append([]string{"-sS", "--noproxy", "127.0.0.1", "-H", "X-Auth-Token: demo-token"}, args...)...)
	}
	functions := loopbackURL(consolePort) + "/console/api/functions"
	// An earlier demo may have left it.
	if err := subprocess.Run(curl("-X", "DELETE", functions+"/greet")); err != nil {
		return err
	}
	for _, args := range [][]string{{"-d", consoleFunction, functions}, {"-X", "POST", functions + "/greet/invoke"}} {
		cmd := curl(append([]string{"--fail-with-body"}, args...)...)
		fmt.Println("$", subprocess.Quote(cmd.Args...))
		said, err := subprocess.Output(cmd)
		if err != nil {
			return err
		}
		fmt.Println(said)
	}
	return nil
}
