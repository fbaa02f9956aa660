//! Turns a request away before any of its body is read: one from another website that is open in the same
//! browser, one without the right to what it asks, and one too many.

use super::access::Access;
use super::session::Format;
use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::{Method, StatusCode, Version, uri::Authority};
use actix_web::middleware::{DefaultHeaders, Next};
use actix_web::{Error, HttpMessage, HttpRequest, web::Data};
use routescope_shared::api::Role;
use tokio::sync::Semaphore;

/// Requests that may be under way at once. A body is held in memory, so few of them may have one.
static READS: Semaphore = Semaphore::const_new(512);
static POSTS: Semaphore = Semaphore::const_new(8);

type Refusal = (StatusCode, &'static str);

pub fn headers() -> DefaultHeaders {
    DefaultHeaders::new()
        .add(("Content-Security-Policy", format!("{}; frame-ancestors 'none'", crate::web_app::POLICY)))
        .add(("Cross-Origin-Opener-Policy", "same-origin"))
        .add(("Cross-Origin-Resource-Policy", "same-origin"))
        .add(("X-Content-Type-Options", "nosniff"))
        .add(("Referrer-Policy", "same-origin"))
        .add(("Cache-Control", "no-store"))
}

/// For every path.
pub async fn refuse_other_sites(
    access: Data<Access>,
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> Result<ServiceResponse<impl MessageBody>, Error> {
    Ok(match check_site(request.request(), &access) {
        Ok(()) => next.call(request).await?.map_into_left_body(),
        Err(refusal) => refuse(request, refusal).map_into_right_body(),
    })
}

/// For the API. The page's own files hold nothing of the lab, and show the form for signing in.
pub async fn admit(
    access: Data<Access>,
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> Result<ServiceResponse<impl MessageBody>, Error> {
    let is_change = request.method() != Method::GET && request.path() != "/api/sign-in";
    let admitted = match access.role(request.request()) {
        None => Err((StatusCode::UNAUTHORIZED, "This server needs a valid sign-in token.")),
        Some(_) if is_change && access.highest != Role::Editor => {
            Err((StatusCode::FORBIDDEN, "This server is read-only."))
        }
        Some(Role::Viewer) if is_change => Err((StatusCode::FORBIDDEN, "That needs an editor's link.")),
        Some(role) => {
            request.extensions_mut().insert(role);
            let busy =
                (StatusCode::SERVICE_UNAVAILABLE, "The server has too many requests; try again shortly.");
            if is_change { &POSTS } else { &READS }.try_acquire().map_err(|_| busy)
        }
    };
    Ok(match admitted {
        Ok(_turn) => next.call(request).await?.map_into_left_body(),
        Err(refusal) => refuse(request, refusal).map_into_right_body(),
    })
}

fn refuse(request: ServiceRequest, (status, reason): Refusal) -> ServiceResponse {
    let response = Format::wanted_by(request.request()).failure(status, reason);
    request.into_response(response)
}

fn check_site(request: &HttpRequest, access: &Access) -> Result<(), Refusal> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header("Host").unwrap_or_default();
    if access.tokens.is_none() && access.public_url.is_none() {
        // A site can point its own name at this machine, and then counts as the same origin.
        let is_local = |name: &str| {
            ["localhost", "127.0.0.1", "[::1]"].iter().any(|local| local.eq_ignore_ascii_case(name))
        };
        if !host.parse::<Authority>().is_ok_and(|authority| is_local(authority.host())) {
            return Err((StatusCode::FORBIDDEN, "Open Routescope at localhost or 127.0.0.1."));
        }
        // A proxy would open the lab to all. Most add one of these headers, and nginx speaks HTTP/1.0.
        let is_forwarded =
            ["Forwarded", "X-Forwarded-For", "X-Real-IP"].into_iter().any(|name| header(name).is_some());
        if is_forwarded || request.version() == Version::HTTP_10 {
            return Err((StatusCode::FORBIDDEN, "Behind a proxy, start Routescope with --public-url."));
        }
    }

    // Browsers say who is asking; older ones, and all over plain HTTP, only by Origin. Other programs send neither.
    let is_own = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, authority)| authority == host)
            || access.public_url.as_ref().is_some_and(|url| url.starts_with(&format!("{origin}/")))
    };
    let is_foreign = match (header("Sec-Fetch-Site"), header("Origin")) {
        (Some(site), _) => site != "same-origin" && site != "none",
        (None, origin) => origin.is_some_and(|origin| !is_own(origin)),
    };
    // Another site may link to the page, which does nothing until it is used.
    let is_link = request.method() == Method::GET && matches!(request.path(), "/" | "/index.html");
    // A form cannot send our types, and a script needs a permission that is never given.
    let is_plain_post = request.method() == Method::POST && Format::sent_by(request).is_none();
    match is_foreign && !is_link || is_plain_post {
        true => Err((StatusCode::FORBIDDEN, "Only Routescope's own page may use this server.")),
        false => Ok(()),
    }
}
