# Written from api/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schemaregistries.headgate.io
spec:
  group: headgate.io
  names:
    categories:
      - headgate
    kind: SchemaRegistry
    plural: schemaregistries
    singular: schemaregistry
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
          description: A Confluent-compatible schema registry, with the gateway's own credentials for it.
          properties:
            spec:
              description: A Confluent-compatible schema registry, with the gateway's own credentials for it.
              properties:
                apiKey:
                  description: The user name for HTTP Basic authentication. Required with `apiSecret`.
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
                apiSecret:
                  description: The password for HTTP Basic authentication. Required with `apiKey`.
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
                bearerToken:
                  description: A fixed bearer token, instead of `apiKey`. A file is read again when it changes.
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
                ca:
                  description: 'The certificate authorities that sign the registry''s certificate, in PEM. Left out: the system''s.'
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
                  description: 'The gateway''s certificate chain for mutual TLS, in PEM. Left out: no client certificate.'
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
                identityPoolId:
                  description: With a token, Confluent Cloud's identity pool.
                  nullable: true
                  type: string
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
                logicalCluster:
                  description: With a token, Confluent Cloud's ID of the registry, which starts with `lsrc-`.
                  nullable: true
                  type: string
                name:
                  description: 'Its name in the configuration, for a name that Kubernetes does not allow for an object. Only in the control plane''s namespace. Left out: the object''s name.'
                  nullable: true
                  type: string
                oauth:
                  description: How to get OAuth tokens, instead of `apiKey` or `bearerToken`. It cannot have `extensions`.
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
                replicationLagMs:
                  description: 'How far the registry''s replicas may lag, up to 10000. A schema is treated as unknown only if it is still missing this long after its record arrived. Left out: 3000.'
                  maximum: 4294967295
                  minimum: 0
                  nullable: true
                  type: integer
                url:
                  description: The registry's URL. With credentials it must be `https`, except on loopback.
                  minLength: 1
                  type: string
              required:
                - url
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
