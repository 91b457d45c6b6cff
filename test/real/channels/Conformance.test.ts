import { conformance } from "postrider/testing"
import { afterAll, describe, it } from "vitest"
import { startInspircd, startNgircd } from "../../support/IrcServers.js"
import { startSynapse } from "../../support/Synapse.js"
import { ircFixture } from "./IrcFixture.js"
import { encryptedMatrixFixture, matrixFixture, meteredMessages } from "./MatrixFixture.js"

describe("Matrix on Synapse", async () => {
  const { url, stop } = await startSynapse(meteredMessages)
  afterAll(stop)
  for (const check of await conformance(matrixFixture(url))) it.concurrent(check.name, check.run)
})

describe("Matrix on Synapse, encrypted", async () => {
  const { url, stop } = await startSynapse(meteredMessages)
  afterAll(stop)
  for (const check of await conformance(encryptedMatrixFixture(url))) it.concurrent(check.name, check.run)
})

describe("IRC on InspIRCd, over TLS", async () => {
  const { port, tlsPort, ca, stop } = await startInspircd()
  afterAll(stop)
  for (const check of await conformance(ircFixture(port, { port: tlsPort, tls: true, ca })))
    it.concurrent(check.name, check.run)
})

describe("IRC on ngIRCd", async () => {
  const { port, stop } = await startNgircd()
  afterAll(stop)
  // ngIRCd has no message tags, which reactions and replies are made of.
  const checks = await conformance(ircFixture(port, { port, tls: false }))
  for (const check of checks) if (!/reaction|a reply says/.test(check.name)) it.concurrent(check.name, check.run)
})
