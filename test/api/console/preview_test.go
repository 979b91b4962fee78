package console_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/archive"
)

func TestAPreviewSaysWhatADeployWouldChangeAndChangesNothing(t *testing.T) {
	u := startReplica(t).user(t)
	code := zipped(t, "main.py", hello)
	scratch, err := os.Create(filepath.Join(t.TempDir(), "clean.zip"))
	require.NoError(t, err)
	defer scratch.Close()
	clean, err := archive.Clean(t.Context(), scratch, bytes.NewReader(code), int64(len(code)), 1<<20)
	require.NoError(t, err)
	wanted := object{"language": "python", "project": "shop", "code_digest": clean.Digest(), "schedules": []object{{"name": "f-a", "cron": "@daily"}}}
	check := func(changes object, action string, needsCode bool, differences, schedules []string) {
		t.Helper()
		got := u.expect(http.StatusOK, "POST /functions/f/preview", with(wanted, changes))
		assert.Equal(t, []any{action, needsCode}, []any{got["action"], got["needs_code"]})
		assert.ElementsMatch(t, schedules, column(got["schedules"], "action", "name"))
		if action != "create" {
			assert.ElementsMatch(t, differences, column(got["changes"], "field", "to"))
		}
	}
	check(nil, "create", true, nil, []string{"create f-a"})
	assert.Empty(t, u.names("functions"))

	u.expect(http.StatusCreated, "PUT /functions/f", upload{form{"language", "python", "project", "shop"}, code})
	u.expect(http.StatusCreated, "POST /timetriggers", with(schedule("f-a", "f"), object{"project": "shop"}))
	u.expect(http.StatusCreated, "POST /timetriggers", schedule("from-the-page", "f"))
	u.expect(http.StatusOK, "PUT /functions/f", object{"language": "python"})
	check(nil, "none", false, nil, nil)
	check(object{"timeout": 60, "methods": []string{"get"}, "entrypoint": "main.main"}, "none", false, nil, nil)
	check(object{"env": object{"A": "1"}, "access": "public"}, "update", false, []string{"env.A 1", "access public"}, nil)
	check(object{"code_digest": strings.Repeat("a", 64)}, "update", true, []string{"code aaaaaaaaaaaa"}, nil)
	check(object{"schedules": nil}, "none", false, nil, []string{"delete f-a"})
	check(object{"schedules": []object{{"name": "f-a", "cron": "@hourly"}, {"name": "f-b", "cron": "@daily"}}}, "none", false, nil, []string{"update f-a", "create f-b"})
	check(object{"project": "another", "schedules": nil}, "update", false, []string{"project another"}, []string{"delete f-a"})

	u.expect(http.StatusAccepted, "PUT /functions/f/code?traffic=10&wait=false", object{"code": "other"})
	u.awaitReleases("f", "2 live 10, 1 live 90")
	check(nil, "update", true, nil, nil)

	u.create("g")
	u.refused(http.StatusConflict, "calls the function f", "POST /functions/g/preview", wanted)
	u.refused(http.StatusBadRequest, "no secret WORD", "POST /functions/f/preview", with(wanted, object{"secrets": []string{"WORD"}}))
	u.refused(http.StatusBadRequest, `^schedules\.f-a: cron`, "POST /functions/f/preview", with(wanted, object{"schedules": []object{{"name": "f-a", "cron": "daily"}}}))
}
