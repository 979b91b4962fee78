<?php

declare(strict_types=1);

namespace Fission;

use GuzzleHttp\Psr7\Response;
use GuzzleHttp\Psr7\Utils;
use Psr\Http\Message\ResponseInterface;

// Stands for a reply's own header Status, a name that CGI takes for itself.
const STATUS_HEADER = 'X-Fission-Runtime-Status';

function callHandler(string $function): void
{
    // With a body from the start, the copies that withStatus and withHeader make share it, as on the stock image.
    $response = new Response(body: Utils::streamFor(''));

    ob_start();
    try {
        $result = $function(['request' => request(), 'response' => $response, 'logger' => logger()]);
    } catch (\Throwable $error) {
        logPrinted((string) ob_get_clean());
        throw $error;
    }
    $printed = (string) ob_get_clean();

    if ($result instanceof ResponseInterface) {
        $response = $result;
    } elseif (is_array($result) || $result instanceof \JsonSerializable) {
        $json = json_encode($result, JSON_THROW_ON_ERROR | JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES);
        $response = new Response(headers: ['Content-Type' => 'application/json'], body: $json);
    } elseif ($result !== null && !$response->getBody()->getSize()) {
        $response = $response->withBody(Utils::streamFor((string) $result));
    }

    if ($response->getBody()->getSize() === 0) {
        $response = $response->withBody(Utils::streamFor($printed));
    } else {
        logPrinted($printed);
    }
    send($response, $result instanceof ResponseInterface ? $result->getStatusCode() : (http_response_code() ?: 200));
}

function logPrinted(string $printed): void
{
    if ($printed !== '') {
        file_put_contents('php://stderr', rtrim($printed, "\n") . "\n");
    }
}

function send(ResponseInterface $response, int $status): void
{
    foreach ($response->getHeaders() as $name => $values) {
        $name = strcasecmp((string) $name, 'Status') === 0 ? STATUS_HEADER : $name;
        foreach ($values as $value) {
            header("$name: $value", false);
        }
    }
    // After the headers, because PHP changes the status when it sees Location.
    header("HTTP/1.1 $status");
    $body = $response->getBody();
    if ($body->isSeekable()) {
        $body->rewind();
    }
    $isStream = $body->getSize() === null;
    while (!$body->eof()) {
        echo $body->read(65536);
        if ($isStream) {
            ob_get_level() > 0 && ob_flush();
            flush();
        }
    }
}
