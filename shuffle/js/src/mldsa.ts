// A module of its own, so that a bundler can load it late and still drop the rest of the library.

import { ml_dsa44 } from "@noble/post-quantum/ml-dsa.js";

export const { verify } = ml_dsa44;
