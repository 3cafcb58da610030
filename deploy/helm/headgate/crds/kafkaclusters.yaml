# Written from api/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kafkaclusters.headgate.io
spec:
  group: headgate.io
  names:
    categories:
      - headgate
    kind: KafkaCluster
    plural: kafkaclusters
    singular: kafkacluster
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
          description: A real Kafka cluster, with the gateway's own credentials for it.
          properties:
            spec:
              description: A real Kafka cluster, with the gateway's own credentials for it.
              properties:
                allowedKeepIds:
                  description: 'On a KafkaCluster: what the Subscriptions of each team''s namespace may list in `keepIds`. Left out: nothing.'
                  items:
                    description: The consumer group IDs and transactional IDs that one team may list in `keepIds` for a cluster.
                    properties:
                      ids:
                        description: The IDs. An entry that ends in `*` is a prefix.
                        items:
                          type: string
                        minItems: 1
                        type: array
                      namespace:
                        description: The team's namespace.
                        minLength: 1
                        type: string
                    required:
                      - namespace
                      - ids
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                  type: array
                bootstrap:
                  description: The bootstrap brokers, each as host:port. The gateway discovers the others.
                  items:
                    type: string
                  minItems: 1
                  type: array
                name:
                  description: 'Its name in the configuration, for a name that Kubernetes does not allow for an object. Only in the control plane''s namespace. Left out: the object''s name.'
                  nullable: true
                  type: string
                sasl:
                  description: 'Authenticates to the brokers with SASL. Left out: no SASL.'
                  nullable: true
                  properties:
                    aws:
                      description: 'IAM authentication for Amazon MSK, instead of `oauth`. It needs the cluster''s `tls`. Left out: none.'
                      nullable: true
                      properties:
                        region:
                          description: The cluster's region, such as `eu-west-1`.
                          type: string
                      required:
                        - region
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    mechanism:
                      description: '`PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512` or `OAUTHBEARER`.'
                      minLength: 1
                      type: string
                    oauth:
                      description: 'How to get OAuth tokens, instead of a username and password. `OAUTHBEARER` needs this or `aws`. Left out: none.'
                      nullable: true
                      properties:
                        audience:
                          description: 'The `audience` to request, which Auth0 requires. Left out: none.'
                          nullable: true
                          type: string
                        ca:
                          description: 'The certificate authorities that sign the provider''s certificate, in PEM. Left out: the system''s.'
                          nullable: true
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
                        clientId:
                          description: The gateway's client ID at the provider.
                          type: string
                        clientSecret:
                          description: The gateway's client secret.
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
                        extensions:
                          additionalProperties:
                            nullable: true
                            type: string
                          description: 'SASL extensions that go to the broker with each token, such as Confluent Cloud''s `logicalCluster`. Left out: none.'
                          nullable: true
                          type: object
                        scope:
                          description: 'The scopes to request, separated by spaces. Left out: none.'
                          nullable: true
                          type: string
                        tokenUrl:
                          description: The identity provider's token endpoint. It must be https, except on loopback.
                          type: string
                      required:
                        - tokenUrl
                        - clientId
                        - clientSecret
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    password:
                      description: The user's password. Required, except with `OAUTHBEARER`.
                      nullable: true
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
                    username:
                      description: The user's name. Required, except with `OAUTHBEARER`.
                      nullable: true
                      type: string
                  required:
                    - mechanism
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                tls:
                  description: 'Connects with TLS, and verifies each broker''s host name. `tls: {}` is enough for a public certificate authority. Left out: plaintext.'
                  nullable: true
                  properties:
                    ca:
                      description: 'The certificate authorities that sign the servers'' certificates, in PEM. Left out: the system''s, or those in `SSL_CERT_FILE`.'
                      nullable: true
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
                    cert:
                      description: 'The gateway''s certificate chain for mutual TLS, in PEM. It needs `key`. Left out: no client certificate.'
                      nullable: true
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
                    key:
                      description: The private key of `cert`, in PEM. Required with `cert`.
                      nullable: true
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
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              required:
                - bootstrap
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
