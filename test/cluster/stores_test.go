package cluster_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/sluice-rollouts/sluice/test/cluster"
	"github.com/sluice-rollouts/sluice/test/internal/process"
)

func TestBackfilledSeriesCanBeQueriedAtOnce(t *testing.T) {
	stores, stop, err := cluster.StartStores(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stop() })
	at := time.Now().Add(-time.Hour).Truncate(time.Second)
	for _, store := range stores {
		for i := range 20 {
			name := fmt.Sprintf("backfilled_%d", i)
			series := cluster.Series{Labels: map[string]string{"__name__": name}, Samples: []cluster.Sample{{At: at, Value: 42}}}
			if err := store.Backfill(t.Context(), series); err != nil {
				t.Fatal(err)
			}
			query := url.Values{"query": {name + "[1m]"}, "time": {fmt.Sprint(at.Unix() + 1)}}
			body, err := process.Fetch(t.Context(), http.DefaultClient, store.URL+"/api/v1/query?"+query.Encode())
			if err != nil || !strings.Contains(string(body), `"42"`) {
				t.Fatalf("%s answered %s, %v; want the sample of %s", store.Name, body, err, name)
			}
		}
	}
}
