// The roles in a tenant, and what each may do. The API enforces them; the page only leaves out what would be refused.

/** @typedef {import("./types.js").Role} Role */

/** @type {Record<Role, string>} Each may do all that the one before it may. */
export const roleRights = {
  caller: "call functions",
  viewer: "call functions, and read everything but the values of secrets",
  developer: "deploy and call functions, set secrets and schedules, and read their records",
  owner: "deploy and call functions, set secrets and schedules, and manage members and keys",
};

export const roles = /** @type {Role[]} */ (Object.keys(roleRights));

/**
 * @param {import("./types.js").Caller} caller
 * @param {Role} needed
 */
export function hasRole({ role }, needed) {
  return role !== "" && roles.indexOf(role) >= roles.indexOf(needed);
}
