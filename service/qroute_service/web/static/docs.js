/** Shows the API's own description in Swagger UI. */

import { get } from "./api/requests.js";
import { authorization } from "./api/token.js";

/** @type {(options: object) => void} */
const swagger = Reflect.get(window, "SwaggerUIBundle");
const main = /** @type {HTMLElement} */ (document.getElementById("main"));

try {
  swagger({
    domNode: main,
    spec: { ...(await get("openapi.json")), servers: [{ url: new URL(".", location.href).href }] },
    validatorUrl: null,
    defaultModelsExpandDepth: 0,
    showMutatedRequest: false, // or the token would show in each curl command
    /** @param {{headers: object}} request */
    requestInterceptor: (request) => ({
      ...request,
      headers: { ...request.headers, ...authorization() },
    }),
  });
} catch (error) {
  main.textContent = String(error);
}
