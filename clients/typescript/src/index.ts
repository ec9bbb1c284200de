export { Client, RemoteStream } from "./client.js";
export { MixmeterError, type ClientOptions } from "./session.js";
export type * from "./types.js";
