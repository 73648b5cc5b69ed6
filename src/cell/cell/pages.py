"""HTML pages of one file each, which load nothing from elsewhere."""

import base64

import cv2
import jinja2

from cell_core.arrays import Image


def render(template: str, **values: object) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("cell"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters["inline"] = _inline
    return templates.get_template(template).render(values)


def _inline(image: Image) -> str:
    jpeg = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 82])[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
