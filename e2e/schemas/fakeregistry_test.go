//go:build e2e

package schemas

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"sync"

	"github.com/headgate/headgate/internal/testbed"
)

// A fakeRegistry responds as Confluent Cloud's registry does, with what Apicurio 2.3 cannot hold: rules, GUIDs and newer Avro.
type fakeRegistry struct {
	mutex    sync.Mutex
	lastID   int
	subjects map[string][]object
}

func (s *scenario) useFakeRegistry() *fakeRegistry {
	r := &fakeRegistry{subjects: map[string][]object{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /subjects/{subject}/versions", r.list)
	routes.HandleFunc("GET /subjects/{subject}/versions/{number}", r.show)
	s.intercept = func(w http.ResponseWriter, request *http.Request) bool {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		routes.ServeHTTP(w, request)
		return true
	}
	return r
}

// add returns the id of a subject's next version.
func (r *fakeRegistry) add(subject string, version object) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.lastID++
	r.subjects[subject] = append(r.subjects[subject], testbed.With(version, object{"id": r.lastID}))
	return r.lastID
}

func (r *fakeRegistry) purge(subject string, version int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.subjects[subject][version-1] = nil
}

func (r *fakeRegistry) list(w http.ResponseWriter, request *http.Request) {
	numbers := []int{}
	for i, version := range r.subjects[request.PathValue("subject")] {
		if version != nil {
			numbers = append(numbers, i+1)
		}
	}
	_ = json.NewEncoder(w).Encode(numbers) // the gateway may have gone
}

func (r *fakeRegistry) show(w http.ResponseWriter, request *http.Request) {
	number, _ := strconv.Atoi(request.PathValue("number"))
	version := maps.Clone(r.subjects[request.PathValue("subject")][number-1])
	if version == nil {
		http.NotFound(w, request)
		return
	}
	if request.Header.Get("Confluent-Accept-Unknown-Properties") == "true" {
		version["guid"] = fmt.Sprintf("00000000-0000-0000-0000-%012x", version["id"])
	}
	_ = json.NewEncoder(w).Encode(version) // the gateway may have gone
}

// guidHeader names a fake registry's schema as Confluent's serializers do in a header.
func guidHeader(id int) []byte {
	header := make([]byte, 17)
	header[0] = 1
	header[16] = byte(id)
	return header
}
