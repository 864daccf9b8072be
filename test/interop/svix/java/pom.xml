<?xml version="1.0" encoding="UTF-8"?>
<!-- Nothing is built from this file. It names the client that Client.java uses, so that Maven can fetch it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hookwright</groupId>
  <artifactId>svix-for-tests</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>com.svix</groupId>
      <artifactId>svix</artifactId>
      <version>1.99.1</version>
    </dependency>
  </dependencies>
</project>
