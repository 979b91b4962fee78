package api

import (
	"net/http"
	"regexp"
)

// rewordings put the console's advice, which names routes and headers, in terms of this client.
var rewordings = []struct {
	form        *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`PUT /secrets/(\w+)`), "fission-mt secrets set $1"},
	{regexp.MustCompile(`DELETE /functions/([-\w]+)/releases/(\d+)`), "fission-mt releases delete $1 $2"},
	{regexp.MustCompile(`name another with the header X-Tenant.*`), "choose another with fission-mt tenants use"},
	{regexp.MustCompile(`as env at POST /auth, or as X-Auth-Env`), "with fission-mt login --stand, or in FISSION_MT_STAND"},
	{regexp.MustCompile(`^(you have no tenant ".*")$`), "$1; fission-mt tenants list shows yours"},
	{regexp.MustCompile(`^(you have no function ".*")$`), "$1; fission-mt list shows those that are deployed"},
	{regexp.MustCompile(`GET /console/api/ns/status says why`), "try again, or ask your operator"},
}

func reword(status int, message string) string {
	switch status {
	case http.StatusGone:
		return "you have no tenant yet; your first fission-mt deploy makes it"
	case http.StatusUnprocessableEntity, http.StatusInternalServerError:
		// These quote the user's own code.
		return message
	}
	for _, r := range rewordings {
		message = r.form.ReplaceAllString(message, r.replacement)
	}
	return message
}
