package agent

import (
	"context"

	"github.com/fission-mt/fission-mt/internal/agent/build"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// buildLog tells what a running build has printed. The builder itself answers only when the build has ended.
func (a *agent) buildLog(_ context.Context, request agentapi.BuildLogRequest) (any, error) {
	if err := checkFilename(request.Filename); err != nil {
		return nil, err
	}
	lines, err := build.ReadLog(a.code.root, request.Filename)
	return agentapi.BuildLog{Lines: lines}, err
}
