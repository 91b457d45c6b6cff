import { namedInText } from "postrider/channel-message"
import { expect, it } from "vitest"

it.each([
  ["@helper /new", "Helper", "/new", true],
  ["@Trợ Lý, xin chào", "trợ lý", "xin chào", true],
  ["@C++ (bot): hi", "C++ (bot)", "hi", true],
  ["ask @Helper.", "Helper", "ask @Helper.", true],
  ["@Helper", "Helper", "@Helper", true],
  ["@Helpers hi", "Helper", "@Helpers hi", false],
  ["@helper-two hi", "Helper", "@helper-two hi", false],
  ["mail me@helper or see x.org/@helper", "Helper", "mail me@helper or see x.org/@helper", false],
  ["@ hi", undefined, "@ hi", false]
])("reads %j for the name %j", (typed, name, text, isNamed) => {
  expect(namedInText(typed, name)).toEqual({ text, isNamed })
})
