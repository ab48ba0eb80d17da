package sources

import (
	"context"
	"errors"
)

// Kubernetes says which cluster to read, and how.
type Kubernetes struct {
	Config, Context string
}

func (k *Kubernetes) named() bool { return k.Config != "" || k.Context != "" }

func (o *opener) addKubernetes(context.Context) error {
	return errors.ErrUnsupported
}
