package objects

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
)

const (
	// secretPrefix begins the name of each Secret that the chart's admission policy lets the console write.
	secretPrefix = "console-secret-"
	// A Secret's annotations hold what the console needs of it, so that it never has to read a value.
	secretNameAnnotation = "fission-console/name"
	secretSizeAnnotation = "fission-console/size"
)

// SecretObjectName is the name of a secret's object. A variable's name is no valid one, and differs by case.
func SecretObjectName(name string) string { return secretPrefix + digest.Full(name)[:32] }

// NewSecret builds the object of a secret. Each has its own, so that a change replaces only the pods that use it.
func NewSecret(namespace, name, value string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: newMeta(namespace, SecretObjectName(name)), Type: corev1.SecretTypeOpaque, Data: map[string][]byte{name: []byte(value)}}
	secret.Annotations = map[string]string{secretNameAnnotation: name, secretSizeAnnotation: strconv.Itoa(len(value))}
	return secret
}

// Secret is what is known of a secret besides its value.
type Secret struct {
	Name      string
	Size      int
	UpdatedAt time.Time
}

// SecretOf reads an object's metadata. The time is the API server's record, since a write of the same value must
// change nothing: any change of the object replaces pods.
func SecretOf(object metav1.Object) Secret {
	secret := Secret{Name: object.GetAnnotations()[secretNameAnnotation], UpdatedAt: object.GetCreationTimestamp().UTC()}
	secret.Size, _ = strconv.Atoi(object.GetAnnotations()[secretSizeAnnotation])
	for _, entry := range object.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(secret.UpdatedAt) {
			secret.UpdatedAt = entry.Time.UTC()
		}
	}
	return secret
}
