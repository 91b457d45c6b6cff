import * as Schema from "effect/Schema"

/** The setting for a server whose certificate no public authority signed. Its value is for `HttpRequest.ca`. */
export const CertificateAuthority = Schema.String.pipe(
  Schema.pattern(/^-----BEGIN CERTIFICATE-----\r?\n/m, {
    message: () =>
      'Expected the certificate itself, in PEM, and not a path. Write "ca: |" with its lines indented below, or name a $VARIABLE that holds it'
  })
)
