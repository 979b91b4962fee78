<?php

// Fills $_POST and $_FILES. If PHP did that by itself, php://input would be empty for a multipart form.

declare(strict_types=1);

namespace Fission;

(static function (): void {
    if (FORM_LENGTH > 0) {
        // The supervisor sends the body twice, each time with an end. Reading the first stores it for php://input.
        // A read must not span its end, or PHP goes on into the second.
        $input = fopen('php://input', 'r');
        stream_set_read_buffer($input, 0);
        for ($left = FORM_LENGTH; $left > 0 && !feof($input); $left -= strlen(fread($input, min($left, 65536)))) {
        }
        // This meets the end, after which php://input reads no more from the connection.
        fread($input, 1);
        $_SERVER['CONTENT_LENGTH'] = (string) FORM_LENGTH;
        if (!isset(VARIABLES['CONTENT_LENGTH'])) {
            $_ENV['CONTENT_LENGTH'] = (string) FORM_LENGTH;
        }
        unset($_SERVER['FISSION_FORM_LENGTH'], $_ENV['FISSION_FORM_LENGTH']);
    }
    try {
        [$_POST, $_FILES] = request_parse_body();
        $_REQUEST = array_replace_recursive($_GET, $_POST, $_COOKIE);
    } catch (\RequestParseBodyException $error) {
        error_log('cannot parse the form: ' . $error->getMessage());
    }
})();
