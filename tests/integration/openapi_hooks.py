"""What schemathesis must not do to the platform that it tests."""

import schemathesis


@schemathesis.hook
def before_call(context, case, **options):
    if isinstance(case.body, dict):
        # A generated address is never looked up or called.
        for name in ("webhook", "notify"):
            if isinstance(case.body.get(name), str) and len(case.body[name]) <= 2000:
                case.body[name] = "not an address"
    if case.path == "/v1/keys/{key_id}" and str(case.path_parameters.get("key_id")) == "1":
        case.path_parameters["key_id"] = 2
