# Written from api/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: virtualtopics.headgate.io
spec:
  group: headgate.io
  names:
    categories:
      - headgate
    kind: VirtualTopic
    plural: virtualtopics
    singular: virtualtopic
  scope: Namespaced
  versions:
    - additionalPrinterColumns:
        - jsonPath: .status.conditions[?(@.type=="Accepted")].status
          name: Accepted
          type: string
        - jsonPath: .status.conditions[?(@.type=="ResolvedRefs")].status
          name: Resolved
          type: string
        - jsonPath: .metadata.creationTimestamp
          name: Age
          type: date
        - jsonPath: .status.conditions[?(@.type=="Accepted")].message
          name: Message
          priority: 1
          type: string
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: A source topic published under a name, with its own controls.
          properties:
            spec:
              description: A source topic published under a name, with its own controls.
              properties:
                allowedNamespaces:
                  description: 'On a VirtualTopic: the teams'' namespaces whose Subscriptions may be granted it. Left out: no team''s namespace.'
                  items:
                    type: string
                  nullable: true
                  type: array
                cluster:
                  description: The name of the cluster that has the source topic.
                  minLength: 1
                  type: string
                consume:
                  description: Allows subscriptions to be granted consume access; `{}` is enough. Required without `produce`.
                  nullable: true
                  properties:
                    quota:
                      description: 'The rate limit for each subscription''s consumers. Left out: no limit.'
                      nullable: true
                      properties:
                        bytesPerSecond:
                          description: 'Bytes of record batches per second, at least 1. Batches count as they are sent: compressed, and with their headers. Required without `messagesPerSecond`.'
                          nullable: true
                          type: integer
                        messagesPerSecond:
                          description: Records per second, at least 1. Required without `bytesPerSecond`.
                          nullable: true
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    redact:
                      description: The data to hide from consumers. Without a schema, values are read as plain JSON.
                      items:
                        allOf:
                          - oneOf:
                              - required:
                                  - path
                              - required:
                                  - key
                              - required:
                                  - header
                          - oneOf:
                              - required:
                                  - replace
                              - required:
                                  - hash
                        description: One part of a record to hide from consumers.
                        properties:
                          hash:
                            description: Replaces it with a keyed hash, which is the same for equal values.
                            nullable: true
                            properties:
                              key:
                                description: The key, which should have at least 16 bytes. A key of fewer than 8 is rejected.
                                properties:
                                  secretKeyRef:
                                    description: 'A key of a Secret in the resource''s own namespace. The Secret needs the label `headgate.io/secret: "true"`.'
                                    properties:
                                      key:
                                        description: The key in its data.
                                        minLength: 1
                                        pattern: ^[A-Za-z0-9._-]{1,253}$
                                        type: string
                                      name:
                                        description: The Secret's name.
                                        minLength: 1
                                        pattern: ^[a-z0-9][a-z0-9.-]{0,252}$
                                        type: string
                                    required:
                                      - name
                                      - key
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                required:
                                  - secretKeyRef
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                              - key
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          header:
                            description: The value of every header of this name.
                            nullable: true
                            type: string
                          key:
                            description: '`true` for the record''s key.'
                            nullable: true
                            type: boolean
                          path:
                            description: Fields of the value, as in `$.cards[*].number`.
                            nullable: true
                            type: string
                          replace:
                            description: A fixed text to replace it with.
                            nullable: true
                            x-kubernetes-int-or-string: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                    schema:
                      description: The schema of the stored values. It is needed to decode or redact Avro.
                      nullable: true
                      properties:
                        as:
                          description: 'Under `consume`, what clients get: `json`, which the gateway decodes, or `avro`. Left out: `avro`.'
                          nullable: true
                          type: string
                        definition:
                          description: The text of the schema, instead of a local file. In a policy, this has the file's content.
                          nullable: true
                          type: string
                        formatAsJsonWhenEncodeFailed:
                          description: 'With `from: json`, a record that does not match the schema is stored unchanged and marked by a header, instead of its batch being rejected.'
                          nullable: true
                          type: boolean
                        from:
                          description: 'Under `produce`, what clients send: `json`, which the gateway encodes, or `avro`, which it validates. Left out: `avro`.'
                          nullable: true
                          type: string
                        id:
                          description: The schema's ID, instead of a subject.
                          maximum: 4294967295
                          minimum: 0
                          nullable: true
                          type: integer
                        registry:
                          description: The name of the registry that has the schema.
                          minLength: 1
                          type: string
                        subject:
                          description: The subject. For a subject in a context, put `:.context:` before it. A local schema is registered under this subject, or else under its record's full name.
                          nullable: true
                          type: string
                        subjects:
                          description: 'Up to 32 subjects, instead of `subject`, for a topic with several record types. It cannot be combined with `from: json`.'
                          items:
                            type: string
                          nullable: true
                          type: array
                        validate:
                          description: 'With `from: json`, `false` drops and counts the fields that are not in the schema. Left out: `true`, which rejects them.'
                          nullable: true
                          type: boolean
                        version:
                          description: 'A version of the subject: a number, or `latest`. Left out: `latest`.'
                          nullable: true
                          x-kubernetes-int-or-string: true
                      required:
                        - registry
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                groups:
                  description: The groups that publish it, on each of their listeners for its cluster.
                  items:
                    type: string
                  minItems: 1
                  type: array
                name:
                  description: 'Its name in the configuration, for a name that Kubernetes does not allow for an object. Only in the control plane''s namespace. Left out: the object''s name.'
                  nullable: true
                  type: string
                produce:
                  description: Allows subscriptions to be granted produce access; `{}` is enough. Required without `consume`.
                  nullable: true
                  properties:
                    acks:
                      description: '`all` rejects a produce request with a weaker `acks` setting. Left out: the producer chooses.'
                      nullable: true
                      type: string
                    quota:
                      description: 'The rate limit for each subscription''s producers. Left out: no limit.'
                      nullable: true
                      properties:
                        bytesPerSecond:
                          description: 'Bytes of record batches per second, at least 1. Batches count as they are sent: compressed, and with their headers. Required without `messagesPerSecond`.'
                          nullable: true
                          type: integer
                        messagesPerSecond:
                          description: Records per second, at least 1. Required without `bytesPerSecond`.
                          nullable: true
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    schema:
                      description: The schema that record values must match.
                      nullable: true
                      properties:
                        as:
                          description: 'Under `consume`, what clients get: `json`, which the gateway decodes, or `avro`. Left out: `avro`.'
                          nullable: true
                          type: string
                        definition:
                          description: The text of the schema, instead of a local file. In a policy, this has the file's content.
                          nullable: true
                          type: string
                        formatAsJsonWhenEncodeFailed:
                          description: 'With `from: json`, a record that does not match the schema is stored unchanged and marked by a header, instead of its batch being rejected.'
                          nullable: true
                          type: boolean
                        from:
                          description: 'Under `produce`, what clients send: `json`, which the gateway encodes, or `avro`, which it validates. Left out: `avro`.'
                          nullable: true
                          type: string
                        id:
                          description: The schema's ID, instead of a subject.
                          maximum: 4294967295
                          minimum: 0
                          nullable: true
                          type: integer
                        registry:
                          description: The name of the registry that has the schema.
                          minLength: 1
                          type: string
                        subject:
                          description: The subject. For a subject in a context, put `:.context:` before it. A local schema is registered under this subject, or else under its record's full name.
                          nullable: true
                          type: string
                        subjects:
                          description: 'Up to 32 subjects, instead of `subject`, for a topic with several record types. It cannot be combined with `from: json`.'
                          items:
                            type: string
                          nullable: true
                          type: array
                        validate:
                          description: 'With `from: json`, `false` drops and counts the fields that are not in the schema. Left out: `true`, which rejects them.'
                          nullable: true
                          type: boolean
                        version:
                          description: 'A version of the subject: a number, or `latest`. Left out: `latest`.'
                          nullable: true
                          x-kubernetes-int-or-string: true
                      required:
                        - registry
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                source:
                  description: The source topic. If both the name and the source end in `*`, every topic with that prefix is published.
                  minLength: 1
                  type: string
              required:
                - cluster
                - source
                - groups
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: The result of the control planes' validation of the resource.
              properties:
                conditions:
                  description: Accepted and ResolvedRefs.
                  items:
                    properties:
                      lastTransitionTime:
                        format: date-time
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      reason:
                        type: string
                      status:
                        type: string
                      type:
                        type: string
                    required:
                      - type
                      - status
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                    - type
                  x-kubernetes-list-type: map
                holds:
                  description: The name, credentials and kept IDs that this resource owns. No other resource can take them.
                  items:
                    type: string
                  type: array
                lastAccepted:
                  description: The last valid spec. It is served while the current spec has an error.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                lastAcceptedGeneration:
                  description: The generation of lastAccepted.
                  type: integer
                observedGeneration:
                  description: The generation that this status is about.
                  type: integer
                warnings:
                  description: Settings that are valid but probably not intended.
                  items:
                    type: string
                  type: array
              type: object
          required:
            - spec
          type: object
      served: true
      storage: true
      subresources:
        status: {}
