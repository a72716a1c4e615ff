package terse

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A Receipt tells which version of an object the API server holds.
type Receipt struct {
	UID             types.UID `json:"uid"`
	ResourceVersion string    `json:"resourceVersion"`
	Generation      int64     `json:"generation"`
}

// Stamp makes obj, which is what was sent, stand for what was stored.
func (r Receipt) Stamp(obj metav1.Object) {
	obj.SetUID(r.UID)
	obj.SetResourceVersion(r.ResourceVersion)
	obj.SetGeneration(r.Generation)
}

// A protobuf reply is this prefix, and then a runtime.Unknown that holds the object.
const protobufPrefix = "k8s\x00"

// Field numbers, which Kubernetes never changes.
const (
	unknownRaw          protowire.Number = 2
	objectMetadata      protowire.Number = 1
	metaUID             protowire.Number = 5
	metaResourceVersion protowire.Number = 6
	metaGeneration      protowire.Number = 7
)

func receiptIn(reply []byte) (Receipt, error) {
	var object struct {
		Metadata Receipt `json:"metadata"`
	}
	if envelope, ok := bytes.CutPrefix(reply, []byte(protobufPrefix)); ok {
		metadata := field(field(envelope, unknownRaw), objectMetadata)
		generation, _ := protowire.ConsumeVarint(field(metadata, metaGeneration))
		object.Metadata = Receipt{types.UID(field(metadata, metaUID)), string(field(metadata, metaResourceVersion)), int64(generation)}
	} else if err := json.Unmarshal(reply, &object); err != nil {
		return Receipt{}, fmt.Errorf("decoding the API server's reply: %w", err)
	}
	if object.Metadata.ResourceVersion == "" {
		return Receipt{}, errors.New("the API server's reply has no resourceVersion")
	}
	return object.Metadata, nil
}

// field returns the value of a message's field, or nil if it cannot find one.
func field(message []byte, want protowire.Number) []byte {
	for {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil
		}
		if number != want {
			message = message[length:]
			continue
		}
		_, _, tag := protowire.ConsumeTag(message)
		value := message[tag:length]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		return value
	}
}
