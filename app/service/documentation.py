"""The OpenAPI document, and the page that tries it out."""

from copy import deepcopy
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse

from moalign.app.service.examples import add_examples
from moalign.app.service.runtime import CurrentAligner, offload

ASSETS = "/docs/assets"
# Once a key is entered, the page asks for the document again with it, and so gets the examples.
RELOAD = b"""<script>
let usedKey;
ui.getStore().subscribe(async () => {
  const key = ui.authSelectors.authorized().getIn(["key", "value"]);
  if (key === usedKey) return;
  usedKey = key;
  const reply = await fetch(ui.specSelectors.url(), {headers: {Authorization: `Bearer ${key}`}});
  ui.specActions.updateSpec(await reply.text());
});
</script>"""

router = APIRouter(include_in_schema=False)


@router.get("/openapi.json", response_model=None)
async def document(request: Request, aligner: CurrentAligner) -> dict[str, Any]:
    """It is open to all, so only a caller who may read the data gets examples from it."""

    def written() -> dict[str, Any]:
        schema: dict[str, Any] = deepcopy(request.app.openapi())
        if request.app.state.settings.api_key:
            schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
            schema["security"] = [{"key": []}]
        if request.state.may_read:
            add_examples(schema, aligner)
        return schema

    return await offload(written)


@router.get("/docs")
async def page(request: Request) -> Response:
    root = request.scope["root_path"]
    html = get_swagger_ui_html(
        openapi_url=f"{root}/openapi.json",
        title="MoAlign API",
        swagger_js_url=f"{root}{ASSETS}/swagger-ui-bundle.js",
        swagger_css_url=f"{root}{ASSETS}/swagger-ui.css",
        swagger_favicon_url=f"{root}{ASSETS}/favicon.png",
        swagger_ui_parameters={"validatorUrl": None},  # it would call swagger.io
    ).body
    return HTMLResponse(bytes(html).replace(b"</body>", RELOAD + b"</body>"))
