// Package kubesignin is how a client proves its Kubernetes identity to the console, without handing it a credential.
//
// A bearer token would let the console do all that its user may, anywhere in the cluster, and a client certificate
// cannot be handed over at all. So the API server vouches for the client instead:
//
//  1. The client makes up a secret, and creates a ConfigMap in its namespace. The name is the secret's digest, and the
//     data is its own identity, as a SelfSubjectReview gives it.
//  2. The chart's admission policy fission-sign-in refuses such a ConfigMap unless that is its creator's identity.
//  3. The client sends the secret to the console, which reads the ConfigMap, and answers with a short-lived token.
//  4. The client deletes the ConfigMap.
//
// The client reaches the console through the API server's proxy, so a kubeconfig is all that it needs.
package kubesignin

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Service names the console's Service and port for such clients, as the API server's proxy takes them.
const Service = "console-kubernetes:http"

// Name is that of the ConfigMap that goes with the secret.
func Name(secret string) string {
	return fmt.Sprintf("fission-sign-in-%.20x", sha256.Sum256([]byte(secret)))
}

// Proof builds the ConfigMap. A line of its groups is a group, and a line of its extra is a key, a space and one value.
func Proof(namespace, secret string, user authenticationv1.UserInfo) *corev1.ConfigMap {
	var extra []string
	for _, key := range slices.Sorted(maps.Keys(user.Extra)) {
		for _, value := range user.Extra[key] {
			extra = append(extra, key+" "+value)
		}
	}
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: Name(secret)},
		Data:       map[string]string{"username": user.Username, "uid": user.UID, "groups": strings.Join(user.Groups, "\n"), "extra": strings.Join(extra, "\n")},
	}
}

// UserOf reads a [Proof].
func UserOf(proof *corev1.ConfigMap) authenticationv1.UserInfo {
	user := authenticationv1.UserInfo{Username: proof.Data["username"], UID: proof.Data["uid"], Groups: lines(proof.Data["groups"])}
	for _, line := range lines(proof.Data["extra"]) {
		if user.Extra == nil {
			user.Extra = map[string]authenticationv1.ExtraValue{}
		}
		key, value, _ := strings.Cut(line, " ")
		user.Extra[key] = append(user.Extra[key], value)
	}
	return user
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}
