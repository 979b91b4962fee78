package node

import (
	"context"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

// KillContainer sends SIGKILL to one of the node's containers.
func KillContainer(ctx context.Context, id string) error {
	return subprocess.Run(ctr(ctx, "tasks", "kill", "--signal=SIGKILL", "--", id))
}

// StopAPIServer kills the API server. Its data and the pods stay.
func StopAPIServer(ctx context.Context) error {
	id, err := Daemon(apiServer().name).Identity()
	if err != nil {
		return err
	}
	return subprocess.Kill(ctx, id)
}

// StartAPIServer starts the API server unless it runs, and waits until it is ready.
func StartAPIServer(ctx context.Context) error {
	server := apiServer()
	if _, err := Daemon(server.name).Identity(); err != nil {
		if err := start(ctx, server); err != nil {
			return err
		}
	}
	return await(ctx, "the API server", apiReady, "etcd", server.name)
}
