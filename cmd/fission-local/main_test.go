package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/image"
	"github.com/fission-mt/fission-mt/internal/subprocess"
)

func TestTheEnvFileWorksFromAnAwkwardCheckout(t *testing.T) {
	images := imageSet{Languages: image.Languages{Python: image.Language{Builder: image.Image{Name: "python-builder", Tag: "abc"}}}}
	script := checkout("/my $code/it's here").envFile(images) + `/usr/bin/printenv PATH ROUTER_URL PYTHON_BUILDER_IMAGE`
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
	shell.Env = []string{"PATH=/bin"}
	out, err := subprocess.Output(shell)
	require.NoError(t, err)
	assert.Equal(t, "/my $code/it's here/.local/bin:/bin\nhttp://127.0.0.1:18888\nfission.local/python-builder:abc", out)
}

func TestTransitionsAreThoseOfOneTenantSinceItsLastRemoval(t *testing.T) {
	const logs = `not JSON
{"namespace":"team-a","from":"active","to":"deregistering"}
{"namespace":"team-a","from":"deregistering","to":"removed"}
{"namespace":"team-a","from":"discovered","to":"registering"}
{"namespace":"team-b","from":"discovered","to":"registering"}
{"namespace":"team-a","msg":"resync succeeded"}
{"namespace":"team-a","part":"pools","from":"registering","to":"active"}`
	assert.Equal(t, []string{"discovered → registering", "registering → active (pools)"}, transitions(logs, "team-a"))
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for want, args := range map[string][]string{
		`unknown command "sideways"`: {"sideways"},
		"unknown flag: --fast":       {"up", "--fast"},
		"accepts 1 arg(s)":           {"load"},
		"requires at least 1 arg(s)": {"exec", "--"},
	} {
		command := newCommand()
		command.SetArgs(args)
		require.ErrorContains(t, command.Execute(), want)
	}
}
