// These are the first cells of the manual's rows that several scenarios name.

export const ACCEPTED = "Input that only Hookwright takes";
export const AS_GIVEN = "URLs, and repeats in a list";
export const BAD_QUERY = "A query's value of the wrong type";
export const LIMITS = "Long values";
export const RAW_REPLY = "A raw payload in a reply";
