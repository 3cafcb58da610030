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
                  description: 'On a VirtualTopic: the teams'' namespaces whose Subscriptions may be granted it. Left out: no team''s.'
                  items:
                    type: string
                  nullable: true
                  type: array
                cluster:
                  description: The name of the cluster that holds the source topic.
                  minLength: 1
                  type: string
                consume:
                  description: Lets subscriptions be granted consuming; `{}` is enough. Required without `produce`.
                  nullable: true
                  properties:
                    quota:
                      description: 'The rate at which each subscription may consume. Left out: no limit.'
                      nullable: true
                      properties:
                        bytesPerSecond:
                          description: 'Bytes of record batches in a second, from 1, as they travel: compressed, and with their headers. Required without `messagesPerSecond`.'
                          nullable: true
                          type: integer
                        messagesPerSecond:
                          description: Records in a second, from 1. Required without `bytesPerSecond`.
                          nullable: true
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    redact:
                      description: What consumers must not see. Without a schema, values are plain JSON.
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
                        description: One thing that consumers must not see.
                        properties:
                          hash:
                            description: A keyed hash, which is equal for equal values.
                            nullable: true
                            properties:
                              key:
                                description: The key, of 16 bytes or more. One under 8 is refused.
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
                            description: A constant.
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
                          description: The schema itself, in place of a local file. A policy has the file's content here.
                          nullable: true
                          type: string
                        formatAsJsonWhenEncodeFailed:
                          description: 'With `from: json`, stores a record that does not fit as it came, marked by a header, instead of refusing its batch.'
                          nullable: true
                          type: boolean
                        from:
                          description: 'Under `produce`, what clients send: `json`, which the gateway encodes, or `avro`, which it validates. Left out: `avro`.'
                          nullable: true
                          type: string
                        id:
                          description: The schema's id, in place of a subject.
                          maximum: 4294967295
                          minimum: 0
                          nullable: true
                          type: integer
                        registry:
                          description: The name of the registry that holds it.
                          minLength: 1
                          type: string
                        subject:
                          description: The subject, with `:.context:` before it for one in a context. A local schema is registered under it, or else under its record's full name.
                          nullable: true
                          type: string
                        subjects:
                          description: 'Up to 32 subjects, in place of `subject`, for a topic with several record types. It does not go with `from: json`.'
                          items:
                            type: string
                          nullable: true
                          type: array
                        validate:
                          description: 'With `from: json`, `false` drops and counts the fields that the schema lacks. Left out: `true`, which refuses them.'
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
                  description: 'Its name in the configuration, where that cannot be an object''s name. Only in the control plane''s namespace. Left out: the object''s name.'
                  nullable: true
                  type: string
                produce:
                  description: Lets subscriptions be granted producing; `{}` is enough. Required without `consume`.
                  nullable: true
                  properties:
                    acks:
                      description: '`all` refuses a write that asks for a weaker acknowledgement. Left out: the producer chooses.'
                      nullable: true
                      type: string
                    quota:
                      description: 'The rate at which each subscription may produce. Left out: no limit.'
                      nullable: true
                      properties:
                        bytesPerSecond:
                          description: 'Bytes of record batches in a second, from 1, as they travel: compressed, and with their headers. Required without `messagesPerSecond`.'
                          nullable: true
                          type: integer
                        messagesPerSecond:
                          description: Records in a second, from 1. Required without `bytesPerSecond`.
                          nullable: true
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    schema:
                      description: The schema that values must fit.
                      nullable: true
                      properties:
                        as:
                          description: 'Under `consume`, what clients get: `json`, which the gateway decodes, or `avro`. Left out: `avro`.'
                          nullable: true
                          type: string
                        definition:
                          description: The schema itself, in place of a local file. A policy has the file's content here.
                          nullable: true
                          type: string
                        formatAsJsonWhenEncodeFailed:
                          description: 'With `from: json`, stores a record that does not fit as it came, marked by a header, instead of refusing its batch.'
                          nullable: true
                          type: boolean
                        from:
                          description: 'Under `produce`, what clients send: `json`, which the gateway encodes, or `avro`, which it validates. Left out: `avro`.'
                          nullable: true
                          type: string
                        id:
                          description: The schema's id, in place of a subject.
                          maximum: 4294967295
                          minimum: 0
                          nullable: true
                          type: integer
                        registry:
                          description: The name of the registry that holds it.
                          minLength: 1
                          type: string
                        subject:
                          description: The subject, with `:.context:` before it for one in a context. A local schema is registered under it, or else under its record's full name.
                          nullable: true
                          type: string
                        subjects:
                          description: 'Up to 32 subjects, in place of `subject`, for a topic with several record types. It does not go with `from: json`.'
                          items:
                            type: string
                          nullable: true
                          type: array
                        validate:
                          description: 'With `from: json`, `false` drops and counts the fields that the schema lacks. Left out: `true`, which refuses them.'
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
                  description: The source topic. A trailing star, on both the name and the source, publishes every topic with that prefix.
                  minLength: 1
                  type: string
              required:
                - cluster
                - source
                - groups
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: What the control planes make of the resource.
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
                  description: The name, credentials and kept ids that no other resource can take from this one.
                  items:
                    type: string
                  type: array
                lastAccepted:
                  description: The last spec without a mistake. It is served while the spec has one.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                lastAcceptedGeneration:
                  description: The generation of lastAccepted.
                  type: integer
                observedGeneration:
                  description: The generation that this status is about.
                  type: integer
                warnings:
                  description: What is allowed but probably not meant.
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
