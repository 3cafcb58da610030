# Written from api/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: identityproviders.headgate.io
spec:
  group: headgate.io
  names:
    categories:
      - headgate
    kind: IdentityProvider
    plural: identityproviders
    singular: identityprovider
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
          description: An issuer of signed JSON Web Tokens.
          properties:
            spec:
              description: An issuer of signed JSON Web Tokens.
              properties:
                audience:
                  description: The value that the tokens' `aud` claim, or the `audienceClaim`, must contain. Providers may share an issuer and differ in this.
                  type: string
                audienceClaim:
                  description: 'The claim that must contain `audience`. It is a string or a list; the values of `scope` and `scp` may also be separated by spaces. Left out: `aud`.'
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
                issuer:
                  description: The exact value of the tokens' `iss` claim.
                  type: string
                jwksUrl:
                  description: 'The URL of the signing keys (JWKS). Left out: found from `issuer` by OpenID discovery.'
                  nullable: true
                  type: string
                name:
                  description: 'Its name in the configuration, for a name that Kubernetes does not allow for an object. Only in the control plane''s namespace. Left out: the object''s name.'
                  nullable: true
                  type: string
                subjectClaim:
                  description: 'The string claim that identifies the client, such as `client_id`. Left out: `sub`.'
                  nullable: true
                  type: string
              required:
                - issuer
                - audience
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
