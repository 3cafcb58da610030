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

// A standIn answers as Confluent Cloud's registry does, with what Apicurio 2.3 cannot hold: rules, GUIDs and newer Avro.
type standIn struct {
	mutex    sync.Mutex
	lastID   int
	subjects map[string][]object
}

func (s *scene) useStandIn() *standIn {
	r, routes := &standIn{subjects: map[string][]object{}}, http.NewServeMux()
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
func (r *standIn) add(subject string, version object) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.lastID++
	r.subjects[subject] = append(r.subjects[subject], testbed.With(version, object{"id": r.lastID}))
	return r.lastID
}

func (r *standIn) purge(subject string, version int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.subjects[subject][version-1] = nil
}

func (r *standIn) list(w http.ResponseWriter, request *http.Request) {
	numbers := []int{}
	for i, version := range r.subjects[request.PathValue("subject")] {
		if version != nil {
			numbers = append(numbers, i+1)
		}
	}
	_ = json.NewEncoder(w).Encode(numbers) // the gateway may have gone
}

func (r *standIn) show(w http.ResponseWriter, request *http.Request) {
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

// guidHeader names a stand-in's schema as Confluent's serializers do in a header.
func guidHeader(id int) []byte {
	header := make([]byte, 17)
	header[0], header[16] = 1, byte(id)
	return header
}
