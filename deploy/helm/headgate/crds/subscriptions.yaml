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
                  description: 'The addresses or CIDR ranges from which it may sign in. An empty list is refused. Left out: any.'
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
                  description: 'Its ways to sign in. Several let one be replaced with no outage. Left out: nobody signs in as it.'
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
                    description: A SASL username with the means to check its password, the holder of tokens, or a certificate.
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
                        description: 'A client certificate: enough by itself, or needed as well as the password or the token. Left out: none is needed.'
                        nullable: true
                        properties:
                          dns:
                            description: A DNS name among them, in any case. A star matches only a star.
                            nullable: true
                            type: string
                          subject:
                            description: The whole subject, in the order in which `openssl x509 -noout -subject -nameopt RFC2253` or `keytool` prints it. Values match in their exact case.
                            nullable: true
                            type: string
                          uri:
                            description: A URI among the subject's alternative names.
                            nullable: true
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      expires:
                        description: 'When it stops working. Left out: never.'
                        format: date-time
                        nullable: true
                        type: string
                      password:
                        description: Where the password is kept. It becomes a verifier as the file loads.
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
                        description: Whose OAUTHBEARER tokens sign in. It stands without a username and password.
                        nullable: true
                        properties:
                          provider:
                            description: The name of the identity provider that issues them.
                            type: string
                          subject:
                            description: Their `sub` claim, or the provider's `subjectClaim`.
                            type: string
                        required:
                          - provider
                          - subject
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      username:
                        description: The SASL username, of up to 255 bytes. It is unique in the configuration. Required with `password` or `verifier`.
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
                  description: 'Consumer group and transactional ids that reach Kafka unprefixed. A trailing star makes one a prefix. Left out: none.'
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
                  description: 'Its name in the configuration, where that cannot be an object''s name. Only in the control plane''s namespace. Left out: the object''s name.'
                  nullable: true
                  type: string
                produce:
                  description: 'The virtual topics that it may produce to. Left out: none.'
                  items:
                    type: string
                  nullable: true
                  type: array
                suspended:
                  description: 'No listener admits it, and its open connections end. Its usernames, kept ids and offsets stay its own, and its passwords are not read. Left out: `false`.'
                  nullable: true
                  type: boolean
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
