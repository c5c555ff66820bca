apiVersion: v2
name: shop
description: A small application for Tributary's Helm guide
version: 1.0.0
