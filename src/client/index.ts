export { Problem } from "../chat/problem.ts";
export { type ConnectOptions, connectThroughline, type RemoteThroughline } from "./connect.ts";
