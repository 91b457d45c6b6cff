import { Schema } from "effect"
import { asListed } from "postrider/channel-message"
import { expect, it } from "vitest"
import { ChannelSettings } from "../../../../src/schema/Config.js"

it("gives a sender the name that the settings list, and never another person's", () => {
  const settings = Schema.decodeSync(ChannelSettings)({
    allowedUsers: [15_550_101, "Ann@Example.com"],
    operators: ["zod"]
  })
  expect(asListed(settings, "uuid", "+15550101")).toBe("15550101")
  expect(asListed(settings, "ann@example.com")).toBe("Ann@Example.com")
  expect(asListed(settings, "~zod")).toBe("zod")
  expect(asListed(settings, "uuid", "+155501010")).toBe("uuid")
})
