package test

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHeaderThatFastCGICannotCarryIsRefused(t *testing.T) {
	t.Parallel()
	r := serve(t, "php", lone("hello").write(t), "")
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, r.call("/", "A", strings.Repeat("a", 64<<10)).status)
}

func TestOnlyAKillThatTheCgroupCountsIsOneForMemory(t *testing.T) {
	t.Parallel()
	r := serve(t, "php", lone(`<?php
if (isset($_GET['begun'])) {
    // As cgroup v1 has it.
    mkdir(getenv('TEST_DIR') . '/memory');
    file_put_contents(getenv('TEST_DIR') . '/memory/memory.oom_control', "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n");
    echo 'first'; ob_flush(); flush();
}
posix_kill(getmypid(), 9);`).write(t), "")
	assert.Equal(t, failed, r.get("/"))

	response, err := http.DefaultTransport.RoundTrip(r.request(http.MethodGet, "/?begun", nil))
	if err == nil {
		_, err = io.ReadAll(response.Body)
		_ = response.Body.Close()
	}
	assert.Error(t, err)
	assert.EqualError(t, r.process.Wait(), "exit status 137")
}

func TestAWorkerThatExitsAfterAChildsKillWasNotKilledForMemory(t *testing.T) {
	t.Parallel()
	r := serve(t, "ruby", lone("def handler = exit!(3)").write(t), "")
	require.NoError(t, os.WriteFile(r.dir+"/memory.events", []byte("oom_kill 1\n"), 0o600))
	assert.Equal(t, failed, r.get("/"))
	assert.EqualError(t, r.process.Wait(), "exit status 1")
	assert.Contains(t, r.log(), "exit status 3")
}
