<?php
/**
 * Plugin Name: Byline
 * Description: Puts comments that Byline flags into WordPress's moderation queue.
 * Requires PHP: 8.0
 * License: Apache-2.0
 *
 * Copy this file to wp-content/mu-plugins/. For late verdicts and moderators' decisions, also put
 * define('BYLINE_WEBHOOK_SECRET', '...') in wp-config.php, and give `byline serve` the same secret
 * and --webhook-url 'https://SITE/?rest_route=/byline/v1/events'.
 */

declare(strict_types=1);

namespace Byline;

use WP_Comment;
use WP_Error;
use WP_REST_Request;

/** Comment meta: the reference code of the request that last wrote the comment. */
const CODE = '_byline_code';
/** Comment meta: the id of the verdict that has the comment flagged. A repeated event changes nothing. */
const FLAGGED = '_byline_flagged';
/** Comment meta: set while only Byline keeps the comment from being shown. */
const HELD = '_byline_held';
/** Comment meta: with a verdict's id, the time of its latest event. Retries can arrive out of order. */
const EVENT_TIME = '_byline_time_';
const MAX_CLOCK_SKEW = 300;

function request_header(string $name): string
{
    return sanitize_text_field(wp_unslash($_SERVER["HTTP_X_BYLINE_$name"] ?? ''));
}

/** A request that can be read in several ways has a verdict for each: CODE, CODE-2 and so on. */
function code_of(string $verdict): string
{
    return implode('-', array_slice(explode('-', $verdict), 0, 2));
}

function request_is_flagged(): bool
{
    return in_array(request_header('LABEL'), ['suspect', 'machine'], true);
}

/** Tells whether this request's comment would have been approved but for its flag. */
function would_be_approved(?bool $now = null): bool
{
    static $approved = false;
    return $approved = $now ?? $approved;
}

/** Holds a new comment before anyone sees it. Spam stays spam. */
function hold_new(mixed $approved): mixed
{
    if (!request_is_flagged() || !would_be_approved($approved === 1 || $approved === '1')) {
        return $approved;
    }
    return 0;
}

function note_new(int $id): void
{
    if (request_header('ID') === '') {
        return;
    }
    update_comment_meta($id, CODE, code_of(request_header('ID')));
    if (request_is_flagged()) {
        update_comment_meta($id, FLAGGED, request_header('ID'));
        if (would_be_approved()) {
            update_comment_meta($id, HELD, 1);
        }
    }
}

function note_edit(WP_Comment $comment, WP_REST_Request $request, bool $creating): void
{
    if (!$creating && request_header('ID') !== '') {
        $id = (int) $comment->comment_ID;
        update_comment_meta($id, CODE, code_of(request_header('ID')));
        delete_comment_meta($id, FLAGGED);
        if (request_is_flagged()) {
            set_flagged($id, request_header('ID'), true);
        }
    }
}

/** Holds an approved comment, or approves one that nothing but its flag has held. */
function set_flagged(int $id, string $verdict, bool $flagged): void
{
    if (get_comment_meta($id, FLAGGED, true) !== ($flagged ? '' : $verdict)) {
        return;
    }
    update_comment_meta($id, FLAGGED, $flagged ? $verdict : '');
    if ($flagged && wp_get_comment_status($id) === 'approved') {
        wp_set_comment_status($id, 'hold');
        update_comment_meta($id, HELD, 1);
    } elseif (!$flagged && get_comment_meta($id, HELD, true)) {
        wp_set_comment_status($id, 'approve');
    }
}

/** Once a moderator has acted in WordPress, the comment is no longer Byline's to release. */
function note_status(string $new, string $old, WP_Comment $comment): void
{
    delete_comment_meta((int) $comment->comment_ID, HELD);
}

/** Checks the signature, as https://www.standardwebhooks.com describes it. */
function verify(WP_REST_Request $request): bool|WP_Error
{
    $secret = defined('BYLINE_WEBHOOK_SECRET') ? (string) constant('BYLINE_WEBHOOK_SECRET') : '';
    $key = (string) base64_decode(preg_replace('/^whsec_/', '', $secret), true);
    $time = (string) $request->get_header('webhook-timestamp');
    $signed = $request->get_header('webhook-id') . ".$time." . $request->get_body();
    $expected = 'v1,' . base64_encode(hash_hmac('sha256', $signed, $key, true));
    $valid = $key !== '' && abs(time() - (int) $time) <= MAX_CLOCK_SKEW
        && hash_equals($expected, (string) $request->get_header('webhook-signature'));
    return $valid ?: new WP_Error('byline_signature', 'The signature is wrong, or too old.', ['status' => 401]);
}

/** @return array{comments: int} */
function receive(WP_REST_Request $request): array
{
    // Only the body is signed, so parameters of the query do not count.
    $event = json_decode($request->get_body(), true);
    $verdict = (string) ($event['verdict']['id'] ?? '');
    $flagged = in_array($event['verdict']['label'] ?? '', ['suspect', 'machine'], true) && ($event['decision'] ?? '') !== 'human';
    $time = (int) date_create(preg_replace('/(\.\d{6})\d+/', '$1', $event['time']))->format('Uu');
    $query = ['meta_key' => CODE, 'meta_value' => code_of($verdict), 'status' => 'all', 'fields' => 'ids'];
    $ids = $verdict === '' ? [] : get_comments($query);
    foreach (array_map('intval', $ids) as $id) {
        if ($time > (int) get_comment_meta($id, EVENT_TIME . $verdict, true)) {
            update_comment_meta($id, EVENT_TIME . $verdict, $time);
            set_flagged($id, $verdict, $flagged);
        }
    }
    return ['comments' => count($ids)];
}

function add_route(): void
{
    register_rest_route('byline/v1', '/events', [
        'methods' => 'POST',
        'permission_callback' => __NAMESPACE__ . '\verify',
        'callback' => __NAMESPACE__ . '\receive',
    ]);
}

/**
 * Says in the moderation queue why a comment is there.
 *
 * @param array<string, string> $actions
 * @return array<string, string>
 */
function explain(array $actions, WP_Comment $comment): array
{
    $verdict = (string) get_comment_meta((int) $comment->comment_ID, FLAGGED, true);
    if ($verdict !== '') {
        $actions['byline'] = esc_html("Flagged by Byline: $verdict");
    }
    return $actions;
}

add_filter('pre_comment_approved', __NAMESPACE__ . '\hold_new', 99);
add_action('wp_insert_comment', __NAMESPACE__ . '\note_new');
add_action('rest_insert_comment', __NAMESPACE__ . '\note_edit', 10, 3);
add_action('transition_comment_status', __NAMESPACE__ . '\note_status', 10, 3);
add_action('rest_api_init', __NAMESPACE__ . '\add_route');
add_filter('comment_row_actions', __NAMESPACE__ . '\explain', 10, 2);
