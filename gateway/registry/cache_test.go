package registry

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

func TestEachWayOfNamingASchemaSeesItsWholeSubject(t *testing.T) {
	simulate(t, func(r *fixture) {
		first, second := r.register("s", record("A", "int")), r.register("s", record("A", "long"))
		r.register("other", record("B", "int"))
		for _, c := range []struct {
			spec   *api.Schema
			named  int32
			pinned bool
		}{
			{&api.Schema{Subject: "s"}, second, false},
			{&api.Schema{Subject: "s", Version: "latest"}, second, false},
			{&api.Schema{Subject: "s", Version: "1"}, first, true},
			{&api.Schema{Id: uint32(first)}, first, true},
			{&api.Schema{Subject: "s", Definition: record("A", "int")}, first, true},
		} {
			view := r.wantNamed(r.open(c.spec, policy.Produce), c.named)
			if view.Pinned != c.pinned || len(view.ByID) != 2 || view.ByID[c.named] != view.Named {
				r.Errorf("%v: %+v", c.spec, view)
			}
		}
	})
}

func TestVersionsAreFoundByGUID(t *testing.T) {
	simulate(t, func(r *fixture) {
		r.answer("GET /subjects/s/versions/1", http.StatusOK, `{"id":7,"guid":"00010203-0405-0607-0809-0a0b0c0d0e0f","schema":"\"int\""}`)
		r.register("s", `"int"`)
		view := r.wantNamed(r.openSubject("s"), 7)
		if view.ByGUID[payload.GUID{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}] != view.Named {
			r.Errorf("by GUID: %v", view.ByGUID)
		}
	})
}

func TestDeletedVersionsStayKnown(t *testing.T) {
	simulate(t, func(r *fixture) {
		first, second, third := r.register("s", record("A", "int")), r.register("s", record("A", "long")), r.register("s", record("A", "double"))
		r.delete("/subjects/s/versions/1")
		s := r.openSubject("s")
		before := r.wantNamed(s, third)
		r.delete("/subjects/s/versions/3", "/subjects/s/versions/3?permanent=true")
		r.refresh(s)
		view := r.wantNamed(s, second)
		for id, deleted := range map[int32]bool{first: true, second: false, third: true} {
			if v := view.ByID[id]; v == nil || v.Plan == nil || v.Deleted != deleted || v.Purged != (id == third) {
				r.Errorf("id %d: %+v, want deleted %t", id, v, deleted)
			}
		}
		if view.ByID[second] != before.ByID[second] || before.ByID[third].Deleted {
			r.Error("a version that did not change has a new pointer, or the earlier view has changed")
		}
		r.delete("/subjects/s")
		if named := r.refresh(s).Named; named.ID != second || !named.Deleted {
			r.Errorf("the deleted subject's latest is %+v", named)
		}
	})
}

func TestARecreatedSubjectIsReadAgain(t *testing.T) {
	simulate(t, func(r *fixture) {
		old := r.register("s", record("A", "int"))
		s := r.openSubject("s")
		r.delete("/subjects/s", "/subjects/s?permanent=true")
		remade := r.register("s", record("A", "string"))
		r.refresh(s)
		if view := r.wantNamed(s, remade); !view.ByID[old].Deleted {
			r.Errorf("the former version is %+v", view.ByID[old])
		}
	})
}

func TestReferencesAreResolvedInTheirSubjectsContext(t *testing.T) {
	simulate(t, func(r *fixture) {
		leaf, middle := sr.SchemaReference{Name: "Leaf", Subject: "leaf", Version: 1}, sr.SchemaReference{Name: "Middle", Subject: "middle", Version: 1}
		r.register("leaf", record("Unrelated", "int"))
		r.register(":.eu:leaf", record("Leaf", "int"))
		r.register(":.eu:middle", record("Middle", "Leaf"), leaf)
		id := r.register(":.eu:top", record("Top", "Middle"), middle, leaf)
		r.wantNamed(r.openSubject(":.eu:top"), id)
	})
}

func TestAnUnusableSchemaHasNoPlanAndDoesNotFailTheRefresh(t *testing.T) {
	for name, answer := range map[string]string{
		"Protobuf":        `{"id":90,"schemaType":"PROTOBUF","schema":"syntax = \"proto3\";"}`,
		"an unknown type": `{"id":90,"schema":"\"Nothing\""}`,
		"encrypted whole": `{"id":90,"schema":"\"int\"","ruleSet":{"encodingRules":[{"name":"all","type":"ENCRYPT_PAYLOAD","mode":"WRITEREAD"}]}}`,
		"a circle":        `{"id":90,"schema":"\"int\"","references":[{"name":"x","subject":"s","version":1}]}`,
		"endless":         `{"id":90,"schema":"\"int\"","references":[{"name":"x","subject":"chain","version":1}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *fixture) {
				r.register("s", record("A", "int"))
				id := r.register("s", record("A", "long"))
				r.answer("GET /subjects/s/versions/1", http.StatusOK, answer)
				for link := 2 * maxReferences; link > 0; link-- {
					r.answer(fmt.Sprint("GET /subjects/chain/versions/", link), http.StatusOK,
						fmt.Sprintf(`{"id":1,"schema":"\"int\"","references":[{"name":"x","subject":"chain","version":%d}]}`, link+1))
				}
				s := r.openSubject("s")
				r.advance(20 * time.Second)
				v := r.wantNamed(s, id).ByID[90]
				if v == nil || v.Plan != nil {
					r.Fatalf("version %+v, want one with no plan", v)
				}
				r.wantError(v.Err, `version 1 of subject "s" cannot be used`)
			})
		})
	}
}

func TestAReferenceThatCannotBeFetchedFailsTheRefresh(t *testing.T) {
	simulate(t, func(r *fixture) {
		r.register("leaf", record("Leaf", "int"))
		id := r.register("top", record("Top", "Leaf"), sr.SchemaReference{Name: "Leaf", Subject: "leaf", Version: 1})
		r.answer("GET /subjects/leaf", http.StatusForbidden, "")
		s := r.openSubject("top")
		r.wantError(s.Err(), `subject "leaf"`)
		if s.View() != nil {
			r.Fatal("a failed refresh made a view")
		}
		r.fake.ClearInterceptors()
		r.advance(2 * time.Second)
		r.wantNamed(s, id)
	})
}

func TestTheErrorNamesWhatTheRegistryLacks(t *testing.T) {
	simulate(t, func(r *fixture) {
		r.register("s", record("A", "int"))
		r.wantError(r.openSubject("typo").Err(), `subject "typo": the registry has no such subject`)
		r.wantError(r.open(&api.Schema{Subject: "s", Version: "2"}, policy.Consume).Err(), "lacks the version 2 of subject s")
		r.wantError(r.open(&api.Schema{Id: 99}, policy.Consume).Err(), "id 99")
	})
}

func TestALocalSchemaIsRegisteredOnceAndOnlyByProducers(t *testing.T) {
	simulate(t, func(r *fixture) {
		spec := &api.Schema{Definition: record("demo.A", "int")}
		reader := r.open(spec, policy.Consume)
		r.wantError(reader.Err(), `"demo.A"`)
		if r.called("POST") > 0 {
			r.Fatal("a consuming side posted")
		}
		writer := r.open(spec, policy.Produce)
		r.wantNamed(writer, 1)
		writer.Close()
		r.wantNamed(r.open(spec, policy.Produce), 1)
		r.advance(time.Minute)
		if posts := r.called("POST /subjects/demo.A/versions"); posts != 1 || reader.View().ByID[1] == nil {
			r.Errorf("registered %d times; the consuming side has %+v", posts, reader.View())
		}
	})
}

func TestALocalSchemaReturnsToARegistryThatHasLostIt(t *testing.T) {
	simulate(t, func(r *fixture) {
		s := r.open(&api.Schema{Subject: "s", Definition: record("A", "int")}, policy.Produce)
		r.fake.Reset()
		r.register("other", record("B", "int"))
		r.advance(time.Minute)
		r.wantNamed(s, 2)
	})
}

func TestAnIncompatibleLocalSchemaNamesItsSubject(t *testing.T) {
	simulate(t, func(r *fixture) {
		r.register("s", record("A", "int"))
		r.answer("POST /subjects/s/versions", http.StatusConflict, `{"error_code":409,"message":"f changed its type"}`)
		r.answer("POST /compatibility/subjects/s/", http.StatusOK, `{"is_compatible":false,"messages":["f changed its type"]}`)
		spec := &api.Schema{Subject: "s", Definition: record("A", "string")}
		const want = `incompatible with subject "s": the registry answers "f changed its type"`
		r.wantError(r.open(spec, policy.Produce).Err(), want)
		_, err := Inspect(r.Context(), r.access("hunter2"), spec, policy.Produce)
		r.wantError(err, want)
	})
}

func TestInspectWritesNothing(t *testing.T) {
	simulate(t, func(r *fixture) {
		id := r.register("old", record("A", "int"))
		for spec, want := range map[*api.Schema]int32{
			{Subject: "new", Definition: record("A", "int")}:  0,
			{Subject: "old", Definition: record("A", "long")}: 0,
			{Subject: "old", Definition: record("A", "int")}:  id,
		} {
			if view, err := Inspect(r.Context(), r.access("hunter2"), spec, policy.Produce); err != nil || view.Named.ID != want || view.Named.Plan == nil {
				r.Errorf("%v: %+v, %v", spec, view, err)
			}
		}
		if _, added := r.fake.GetSchema("old", 2); added || r.fake.SubjectExists("new") {
			r.Error("a schema was registered")
		}
	})
}

func TestSeveralSubjectsAreFollowedTogether(t *testing.T) {
	simulate(t, func(r *fixture) {
		old, latest := r.register("a", record("A", "int")), r.register("a", record("A", "long"))
		r.fake.SeedSchema("b", 1, 70, sr.Schema{Schema: record("B", "int")})
		view := r.wantNamed(r.open(&api.Schema{Subjects: []string{"a", "b"}}, policy.Consume), latest)
		if view.Pinned || view.ByID[old].Subject != "a" || view.ByID[70].Subject != "b" || view.Latest["b"] != view.ByID[70] {
			r.Errorf("%+v", view)
		}
	})
}

func TestOnlyRulesThatSerializersRunCountAsWriteRules(t *testing.T) {
	for rules, want := range map[string]string{
		`"domainRules":[{"name":"a","mode":"READ"},{"name":"b","type":"ENCRYPT","mode":"WRITEREAD"}]`: `"b" of type "ENCRYPT"`,
		`"domainRules":[{"name":"c","type":"CEL","kind":"NEW","mode":"WRITE"}]`:                       `"c" of type "CEL"`,
		`"domainRules":[{"name":"d","mode":"WRITE","disabled":true}]`:                                 "",
		`"migrationRules":[{"name":"e","mode":"UPGRADE"}]`:                                            "",
	} {
		simulate(t, func(r *fixture) {
			r.register("s", `"int"`)
			r.answer("GET /subjects/s/versions/1", http.StatusOK, `{"id":7,"schema":"\"int\"","ruleSet":{`+rules+`}}`)
			if got := r.wantNamed(r.openSubject("s"), 7).Named.WriteRule; got != want {
				r.Errorf("%s: got %s", rules, got)
			}
		})
	}
}
