package transfer

import (
	"net/url"
	"strings"
)

const (
	hidden = "***"
	// minSecretBytes keeps values like the 1 of "raw=1" from being struck out of a server's words.
	minSecretBytes = 6
)

// redacted is a foreign URL for a message. The user's name goes too, since some servers take a token there.
func redacted(address *url.URL) string {
	var names []string
	for parameter := range strings.FieldsFuncSeq(address.RawQuery, func(r rune) bool { return r == '&' }) {
		if name, _, hasValue := strings.Cut(parameter, "="); hasValue {
			names = append(names, name+"="+hidden)
		} else {
			names = append(names, hidden)
		}
	}
	shown := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path, RawPath: address.RawPath, RawQuery: strings.Join(names, "&")}
	return shown.String()
}

// withoutSecrets strikes what [redacted] hides out of a server's words, which often repeat the request.
func withoutSecrets(words string, addresses ...*url.URL) string {
	for _, address := range addresses {
		password, _ := address.User.Password()
		secrets := []string{password, address.User.Username()}
		for parameter := range strings.SplitSeq(address.RawQuery, "&") {
			value := parameter[strings.Index(parameter, "=")+1:]
			decoded, _ := url.QueryUnescape(value)
			secrets = append(secrets, value, decoded)
		}
		for _, secret := range secrets {
			if len(secret) >= minSecretBytes {
				words = strings.ReplaceAll(words, secret, hidden)
			}
		}
	}
	return words
}
