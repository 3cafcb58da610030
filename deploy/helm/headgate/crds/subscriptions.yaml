# Written from api/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: subscriptions.headgate.io
spec:
  group: headgate.io
  names:
    categories:
      - headgate
    kind: Subscription
    plural: subscriptions
    singular: subscription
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
          description: A client organisation or application.
          properties:
            spec:
              description: A client organisation or application.
              properties:
                allowFrom:
                  description: 'The IP addresses or CIDR ranges from which its clients may authenticate. An empty list is an error. Left out: any.'
                  items:
                    type: string
                  nullable: true
                  type: array
                consume:
                  description: 'The virtual topics that it may consume from. Left out: none.'
                  items:
                    type: string
                  nullable: true
                  type: array
                credentials:
                  description: 'The credentials that its clients authenticate with. With several, one can be rotated without an outage. Left out: no client can authenticate as this subscription.'
                  items:
                    allOf:
                      - oneOf:
                          - required:
                              - password
                          - required:
                              - verifier
                          - required:
                              - token
                          - not:
                              anyOf:
                                - required:
                                    - password
                                - required:
                                    - verifier
                                - required:
                                    - token
                    description: 'One way to authenticate: a SASL username and password, an OAuth token''s subject, or a client certificate.'
                    properties:
                      certificate:
                        allOf:
                          - oneOf:
                              - required:
                                  - subject
                              - required:
                                  - uri
                              - required:
                                  - dns
                              - not:
                                  anyOf:
                                    - required:
                                        - subject
                                    - required:
                                        - uri
                                    - required:
                                        - dns
                        description: 'A client certificate. By itself it authenticates the client. With a password or a token, the client needs both. Left out: no certificate is needed.'
                        nullable: true
                        properties:
                          dns:
                            description: A DNS name among the subject alternative names. It is not case-sensitive, and `*` matches only a literal `*`.
                            nullable: true
                            type: string
                          subject:
                            description: The whole subject, in the order in which `openssl x509 -noout -subject -nameopt RFC2253` or `keytool` prints it. Values are case-sensitive.
                            nullable: true
                            type: string
                          uri:
                            description: A URI among the subject alternative names.
                            nullable: true
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      expires:
                        description: 'When the credential expires. Left out: never.'
                        format: date-time
                        nullable: true
                        type: string
                      password:
                        description: Where the password is stored. It is hashed into a verifier when the file is loaded.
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
                      token:
                        description: The subject whose OAUTHBEARER tokens are accepted. Use it without a username and password.
                        nullable: true
                        properties:
                          provider:
                            description: The name of the identity provider that issues the tokens.
                            type: string
                          subject:
                            description: The value of the tokens' `sub` claim, or of the provider's `subjectClaim`.
                            type: string
                        required:
                          - provider
                          - subject
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      username:
                        description: The SASL username, of up to 255 bytes. It must be unique in the configuration. Required with `password` or `verifier`.
                        nullable: true
                        type: string
                      verifier:
                        description: The salted verifier that `headgate credential` prints for this username.
                        nullable: true
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                  type: array
                keepIds:
                  description: 'Consumer group IDs and transactional IDs that reach Kafka without the subscription''s prefix. An entry that ends in `*` is a prefix. Left out: none.'
                  items:
                    type: string
                  nullable: true
                  type: array
                listeners:
                  description: 'The listeners that it may use, each as group/listener. Left out: all that publish one of its virtual topics.'
                  items:
                    type: string
                  nullable: true
                  type: array
                name:
                  description: 'Its name in the configuration, for a name that Kubernetes does not allow for an object. Only in the control plane''s namespace. Left out: the object''s name.'
                  nullable: true
                  type: string
                produce:
                  description: 'The virtual topics that it may produce to. Left out: none.'
                  items:
                    type: string
                  nullable: true
                  type: array
                suspended:
                  description: 'Makes every listener reject it, and closes its open connections. Its usernames, kept IDs and offsets stay reserved for it, and its passwords are not read. Left out: `false`.'
                  nullable: true
                  type: boolean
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
