// Asks the agent to do something.

import { setBanner } from "./dom.js";
import { authorization } from "./token.js";

/** A refusal that a person can lift. The request is then sent again with the consent. */
export class Question extends Error {
  /**
   * @param {string} text
   * @param {string} consent
   */
  constructor(text, consent) {
    super(text);
    this.consent = consent;
  }
}

/**
 * @param {string} route within /api/
 * @param {RequestInit} [init]
 */
export async function request(route, init) {
  try {
    return await fetch(`/api/${route}`, { ...init, headers: authorization() });
  } catch {
    throw new Error("The agent does not answer.");
  }
}

/**
 * Returns the JSON of an answer, or throws its refusal as a sentence or a Question.
 * @param {Response} response
 */
export async function read(response) {
  if (response.ok) return response.json();
  const text = (await response.text()).trim();
  const consent = response.headers.get("Fieldcast-Consent");
  throw consent ? new Question(text, consent) : new Error(`The agent refused: ${text}.`);
}

/**
 * @param {string} route
 * @param {object} body
 */
export async function act(route, body) {
  return read(await request(route, { method: "POST", body: JSON.stringify(body) }));
}

/**
 * Is act for a button: a refusal goes to the banner.
 * @param {string} route
 * @param {object} body
 */
export function command(route, body) {
  act(route, body).then(() => setBanner("refusal", ""), (error) => setBanner("refusal", error.message));
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
