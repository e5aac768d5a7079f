// The server's types, which are generated, and what the page makes of them.

import type * as Wire from "../wire.js";

export type * from "../wire.js";

/** The page has one more, for what is under way. */
export type Tone = Wire.Tone | "busy";

/**
 * A flow as the page knows it. `version` grows with every message about it, and `items` is
 * replaced, never changed.
 */
export type Flow = Wire.Overview & { items: Wire.Listed[]; sentences: Wire.Sentence[]; version: number };

export type Path = Wire.Route["path"];

/** A string that remembers the path it was made from. */
export type Address<P extends Path> = string & { path: P };

/** The routes at a path, with one method or with any. */
export type RouteAt<P, Method = string, Each = Wire.Route> = Each extends Wire.Route & { method: Method }
  ? P extends Each["path"]
    ? Each
    : never
  : never;

/** The last part of the path of each action on a flow. */
export type Action = Extract<Wire.Route, { method: "POST"; path: ["apps", string, string] }>["path"][2];

export type ActionRoute<Name> = RouteAt<["apps", string, Name], "POST">;
