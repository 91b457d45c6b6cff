/** `postrider/testing`: for the tests of hosts and of adapters. */
export { type ConformanceOptions, conformance } from "./programs/testing/conformance/Conformance.js"
export type * from "./programs/testing/conformance/Fixture.js"
